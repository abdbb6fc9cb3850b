"""Two runs in a real Jupyter kernel."""

from jupyter_client.manager import KernelManager

from tests.system.shell import until

RUN = 'racecourse.run("houses.csv", target="price", strategies=["mean", "ols", "cart"], trials={})'


def outputs(client, code):
    found = []
    reply = client.execute_interactive(code, output_hook=found.append, timeout=240)
    assert reply["content"]["status"] == "ok", reply["content"]
    return [(message["msg_type"], message["content"]) for message in found]


def test_a_notebook_shows_no_warning_and_its_servers_end_with_its_kernel(alone):
    folder = alone.folder
    kernel = KernelManager(connection_file=str(folder / "kernel.json"), transport="ipc")
    env = alone.env | {"IPYTHONDIR": str(folder / "ipython")}
    with open(folder / "kernel.log", "w") as log:
        kernel.start_kernel(cwd=folder, env=env, stdout=log, stderr=log)
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        from_kernel = (folder / "kernel.log").read_text()
        shown = outputs(client, "import racecourse, sys")
        # The first run finds no widgets, and the second finds them.
        shown += outputs(client, f"sys.modules['ipywidgets'] = None; {RUN.format(2)}")
        shown += outputs(client, f"del sys.modules['ipywidgets']; {RUN.format(3)}")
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
