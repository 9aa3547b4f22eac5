"""What a command sees under bubblewrap."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...state.project import Project
from . import places
from .places import existing, outermost
from .view import Command

_ISOLATION = "--ro-bind / / --dev /dev --proc /proc --unshare-all --cap-drop ALL --new-session"
_MEMORY = Path("/dev/shm")
_ROOMY = 4 * 2**30
# Mounts each layer that comes before `--`, and runs the rest. Relative names keep commas out of the options.
_MOUNT_OVERLAYS = """
while [ "$1" != -- ]; do
    cd "$1" && mount -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay merged || exit 1
    shift
done
shift
exec "$@"
"""

# A path in the sandbox, and the options that come before it.
Mount = tuple[Path, Sequence[str | Path]]


def layers_home() -> Path:
    """Where commands' writes go. Memory is best: taking down an overlay flushes the whole disk under it."""
    with suppress(OSError), tempfile.TemporaryFile(dir=_MEMORY) as trial:
        if sys.platform == "linux" and shutil.disk_usage(_MEMORY).free >= _ROOMY:
            os.setxattr(trial.fileno(), "user.gsd", b"")  # Overlays need these, and older kernels lack them here.
            return _MEMORY
    return Path("/var/tmp")


class Mounts:
    """The mounts that all of a project's views have in common."""

    def __init__(self, project: Project, *, overlays: bool, programs: Sequence[Path] = ()) -> None:
        self.project = project
        tree, home = project.work_tree, Path.home().resolve()
        taken = [*_mount_points(), layers_home().resolve() / "layers"]

        def can_overlay(folder: Path) -> bool:
            return overlays and folder.is_dir() and not any(folder in path.parents for path in taken)

        temporary = existing(["/tmp", "/var/tmp", tempfile.gettempdir()])
        caches = [*([home] if can_overlay(home) else places.tool_homes()), *places.named_caches()]
        writable = [*outermost(filter(can_overlay, temporary + caches)), *places.git_folders(project)]
        self.overlaid = [folder for folder in writable if not folder.is_relative_to(tree)]
        self._emptied = outermost(folder for folder in temporary if not can_overlay(folder))
        self._sockets = existing(["/run"])  # A Docker or desktop socket there would be a way out.
        self._hidden = places.credentials(project)
        neighbours = [] if overlays else [*(path for path in tree.parents if path.parent in temporary), home]
        needed = [path for path in (*programs, *places.tool_folders(), *neighbours) if not path.is_relative_to(tree)]
        self._uncovered = {  # By whether a command has the network.
            network: outermost(path for path in needed if not covered.isdisjoint(path.parents))
            for network, covered in ((True, {*self._emptied}), (False, {*self._emptied, *self._sockets}))
        }
        self._bwrap = shutil.which("bwrap") or "bwrap"

    def arguments(self, layers: Path, own: Iterable[Mount], command: Command, *, lasting: bool) -> list[str]:
        """Bubblewrap's command line, given a view's `own` mounts and a folder for what it writes."""
        sockets = [] if command.network else self._sockets
        # A local database listens on a socket in /tmp, which cannot be reached through an overlay.
        shown = self._uncovered[command.network] + (_database_sockets() if command.network else [])
        (blank := layers / "blank").touch()
        mounts: list[Mount] = [
            *((path, ["--bind", _layer(layers / f"empty-{n}", path)]) for n, path in enumerate(self._emptied)),
            *((path, ["--tmpfs"]) for path in sockets),
            *((path, ["--ro-bind-try", path]) for path in shown),
            *own,
            *((path.resolve(), ["--bind", path.resolve()]) for path in command.shared),
            *((path, ["--tmpfs"] if path.is_dir() else ["--ro-bind", blank]) for path in self._hidden),
        ]
        mounts.sort(key=lambda mount: len(mount[0].parts))  # A later mount covers an earlier one.
        return [
            self._bwrap,
            *_ISOLATION.split(),
            *(["--share-net"] if command.network else []),
            "--as-pid-1" if lasting else "--die-with-parent",  # A keeper must outlive the thread that starts it.
            *(str(word) for target, words in mounts for word in (*words, target)),
            *("--chdir", str(self.project.root), "--"),
        ]


@dataclass(frozen=True)
class Overlays:
    """The project, and the folders that tools write in, each under a layer that takes the writes."""

    mounts: Mounts
    layers: Path
    unshare: bool  # Bubblewrap has overlays from 0.11 on. For an older one they are mounted first.
    has_namespaces = True

    @property
    def upper(self) -> Path:
        """The folder that receives writes to the work tree."""
        return _layer(self.layers / "project", self.mounts.project.work_tree)

    def wrapper(self, command: Command, *, lasting: bool = False) -> list[str]:
        uppers = {path: _layer(self.layers / f"overlay-{n}", path) for n, path in enumerate(self.mounts.overlaid)}
        uppers[self.mounts.project.work_tree] = self.upper
        own = [(lower, self._options(lower, upper)) for lower, upper in uppers.items()]
        bwrap, *options = self.mounts.arguments(self.layers, own, command, lasting=lasting)
        if not self.unshare:
            return [bwrap, *options]
        mount = ["unshare", "-Urm", "/bin/sh", "-c", _MOUNT_OVERLAYS, "sh", *(str(p.parent) for p in uppers.values())]
        return [*mount, "--", bwrap, "--unshare-user", "--uid", str(os.geteuid()), "--gid", str(os.getegid()), *options]

    def _options(self, lower: Path, upper: Path) -> Sequence[str | Path]:
        if not self.unshare:
            return ["--overlay-src", lower, "--overlay", upper, upper.with_name("work")]
        if not (merged := upper.with_name("merged")).exists():
            merged.mkdir()
            upper.with_name("lower").symlink_to(lower)
        return ["--bind", merged]


@dataclass(frozen=True)
class BoundClone:
    """A clone at the project's own path."""

    mounts: Mounts
    layers: Path
    clone: Path
    caches: Path
    read_only: Callable[[], dict[Path, Path]]  # The user's folders that the clone lacks, by where it needs them.
    has_namespaces = True

    def wrapper(self, command: Command, *, lasting: bool = False) -> list[str]:
        project = self.mounts.project
        writable = [self.caches, *(places.open_caches(project) if command.network else [])]
        own: list[Mount] = [
            *((path, ["--bind", path]) for path in writable),
            (project.work_tree, ["--bind", self.clone]),
            *((target, ["--ro-bind-try", source]) for target, source in self.read_only().items()),
        ]
        caches = places.private_caches(self.caches, network=command.network)
        return [*self.mounts.arguments(self.layers, own, command, lasting=lasting), "env", *caches]


def _layer(folder: Path, lower: Path) -> Path:
    upper = folder / "upper"
    if not upper.exists():
        (folder / "work").mkdir(parents=True)
        upper.mkdir()
        upper.chmod(stat.S_IMODE(lower.stat().st_mode) | 0o700)
    return upper


def _database_sockets() -> list[Path]:
    return [path for name in (".s.PGSQL.*", "*.sock") for path in Path("/tmp").glob(name) if path.is_socket()]


def _mount_points() -> Iterator[Path]:
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        yield Path(os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), line.split()[4])))
