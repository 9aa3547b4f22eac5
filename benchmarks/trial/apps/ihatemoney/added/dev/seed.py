"""Fill var/budget.db with two projects."""

from datetime import date

from ihatemoney.models import Bill, Person, Project, db
from werkzeug.security import generate_password_hash

from .server import app

PROJECTS = {
    "flat": {"alice": ("Internet", 39), "bob": ("Electricity", 84), "carol": ("Groceries", 57)},
    "trip": {"bob": ("Train tickets", 210), "carol": ("Cabin", 360), "dave": ("Dinner", 96)},
}

with app.test_request_context():
    for name, bills in PROJECTS.items():
        code = generate_password_hash(f"{name}-code", "pbkdf2:sha256:1000")
        project = Project(
            id=name, name=name.title(), password=code, contact_email=f"{name}@example.com", default_currency="XXX"
        )
        members = [Person(name=member, project=project, weight=1) for member in bills]
        db.session.add_all([project, *members])
        db.session.commit()
        for day, payer in enumerate(members, 1):
            what, amount = bills[payer.name]
            db.session.add(
                Bill(
                    what=what,
                    amount=amount,
                    date=date(2025, 3, day),
                    payer_id=payer.id,
                    owers=members,
                    original_currency="XXX",
                    project_default_currency="XXX",
                )
            )
        db.session.commit()
