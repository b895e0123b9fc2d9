"""The embedded PostgreSQL server, and checks that any server has what wvsdb needs."""

from wvsdb.server.embedded import EmbeddedServer, ServerStatus
from wvsdb.server.requirements import require_extensions, require_server_package

__all__ = ["EmbeddedServer", "ServerStatus", "require_extensions", "require_server_package"]
