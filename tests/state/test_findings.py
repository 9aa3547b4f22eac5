import pytest

from gsd_debug.state.findings import APP_OUTPUT, clip_output


@pytest.mark.parametrize(("own_lines", "app_lines"), [(500, 500), (1, 500), (500, 1), (1, 1)])
def test_a_cut_output_keeps_the_last_words_of_both_the_command_and_the_app(own_lines, app_lines):
    output = "trying\n" * own_lines + f"AssertionError\n{APP_OUTPUT}\n" + "GET /\n" * app_lines + "KeyError"
    cut = clip_output(output, 600)
    assert f"AssertionError\n{APP_OUTPUT}\n" in cut and cut.endswith("KeyError")
    assert min(len(output), 500) <= len(cut) <= 600
