from gsd_debug.state.project import Project


def test_a_linked_worktree_keeps_its_private_files_in_its_git_directory(repo, tmp_path):
    repo.commit({"a.py": ""})
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    assert repo.root / ".git/worktrees/linked" in Project.find(tmp_path / "linked").make_private_dir("locks").parents


def test_a_worktree_whose_repository_is_gone_is_a_plain_folder(tmp_path):
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/.git").write_text(f"gitdir: {tmp_path}/gone/worktrees/linked\n")
    project = Project.find(tmp_path / "linked")
    project.make_private_dir("locks")
    assert (project.git_root, (tmp_path / "gone").exists()) == (None, False)
