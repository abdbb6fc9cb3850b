"""Two runs in a real Jupyter kernel."""

import pytest
from jupyter_client.manager import KernelManager

from tests.system.shell import until

RUN = 'racecourse.run("houses.csv", target="price", strategies=["mean", "ols", "cart"], trials={})'


def outputs(client, code):
    found = []
    reply = client.execute_interactive(code, output_hook=found.append, timeout=240)
    assert reply["content"]["status"] == "ok", reply["content"]
    return [(message["msg_type"], message["content"]) for message in found]


@pytest.mark.parametrize("has_widgets", [True, False])
def test_a_notebook_shows_no_warning_and_its_servers_end_with_its_kernel(alone, has_widgets):
    folder = alone.folder
    kernel = KernelManager(connection_file=str(folder / "kernel.json"), transport="ipc")
    env = alone.env | {"IPYTHONDIR": str(folder / "ipython")}
    with open(folder / "kernel.log", "w") as log:
        kernel.start_kernel(cwd=folder, env=env, stdout=log, stderr=log)
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        if not has_widgets:
            outputs(client, "import sys; sys.modules['ipywidgets'] = None")
        from_kernel = (folder / "kernel.log").read_text()
        shown = outputs(client, "import racecourse")
        for trials in (2, 3):
            shown += outputs(client, RUN.format(trials))
        kinds = [kind for kind, _ in shown]
        assert kinds.count("execute_result") == 2
        assert [content for kind, content in shown if kind == "stream"] == []
        assert [content for _, content in shown if "Warning" in str(content)] == []
        assert len(alone.processes()) == 3
    finally:
        client.stop_channels()
        kernel.shutdown_kernel()
    until(lambda: not alone.processes(), 30)
    assert (folder / "kernel.log").read_text() == from_kernel
