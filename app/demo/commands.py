from pathlib import Path
from typing import Annotated

import typer

from app.options import PortOption

cli = typer.Typer()


@cli.command()
def demo(
    data: Annotated[Path, typer.Option(help="The demo's own folder.", file_okay=False)] = Path("acinus-demo"),
    port: PortOption = None,
) -> None:
    """Serve a separate library of generated tissue. The first start fills it."""
    from app.demo.library import open_demo
    from app.serving.server import serve

    serve(open_demo(data, port=port))
