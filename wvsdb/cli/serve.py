"""`wvsdb serve`: the web pages and the cone search."""

from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import tell


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Port to listen on; 0 for any free one.")
    ] = 8000,
    host: Annotated[
        str, typer.Option(help="Address to listen on. Anywhere but loopback, the site is read-only.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which others reach the site, which makes it read-only."),
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Take no labels, even on loopback.")] = False,
    url: options.Url = None,
) -> None:
    """Serve pages to search, look at and label the stars, and a Simple Cone Search at /scs."""
    from wvsdb.web import server
    from wvsdb.web.access import Access
    from wvsdb.web.site import Site
    from wvsdb.workflows.database import database_url

    with server.listen(host, port) as listener:
        access = Access.of(listener.getsockname()[0], allow_host or (), read_only=read_only)
        site, address = Site(database_url(url), access), server.address_of(listener)
        mode = "Whoever has the whole link can label stars." if access.writable else "It is read-only."
        tell(f"Serving {access.link(address)}\n{mode}\nCone search: {address}/scs?\nCtrl-C stops it.")
        server.warm_up_in_background(site)
        server.make_server(site).run([listener])
