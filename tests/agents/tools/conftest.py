import threading
from contextlib import ExitStack

import pytest

from gsd_debug.agents.lab.changes.change import Change
from gsd_debug.agents.lab.containment.workshop import open_workshop
from gsd_debug.agents.lab.judging.checks import Checks
from gsd_debug.agents.permission import Permission
from gsd_debug.agents.roles import DEBUGGER, FIXER
from gsd_debug.agents.tools.desk import Desk
from gsd_debug.state.redaction import Redactor
from gsd_debug.state.session import Session
from gsd_debug.state.store import SessionStore
from support.sessions import TARGET, TEST_COMMAND


@pytest.fixture
def tools_of(cart):
    """Makes a function that calls a role's tools by name."""
    project = cart.project
    with ExitStack() as stack:

        def make(role, sandbox):
            workshop = stack.enter_context(open_workshop(project, sandbox=sandbox))
            record = stack.enter_context(SessionStore(project).create(Session(slug="", description="Tools")))
            permission = Permission(contained=False, network=False, always=True, ask=None)
            checks = Checks(TEST_COMMAND, (TARGET,))
            desk = Desk(record, workshop, checks, permission, Redactor(), lambda event: None, threading.Event())
            if role is FIXER:
                desk.change = Change.begin(project, "tools")
            else:
                desk.kept_view = stack.enter_context(workshop.view())
            return lambda tool, /, **given: role.tools[tool](desk, given)

        yield make


@pytest.fixture
def fixer(tools_of):
    return tools_of(FIXER, "off")


@pytest.fixture
def debugger(tools_of, sandbox):
    return tools_of(DEBUGGER, sandbox)
