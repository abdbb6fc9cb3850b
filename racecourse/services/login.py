"""An embedded Prefect server's password, in files that only its owner can read.

The owner's workers, browser and scripts take it from there, so it need be in no task or log.
"""

import base64
import json
import os
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

import certifi

from racecourse.support.home import make_private, prefect_home

#: The server's page that logs a browser in, with the token that follows the `#` of its address.
ENTRANCE = "/enter"


def authorization(password: str) -> str:
    """The HTTP header that carries a password."""
    return f"Basic {_token(password)}"


def _token(password: str) -> str:
    return base64.b64encode(password.encode()).decode()


@dataclass(frozen=True)
class Login:
    folder: Path

    @staticmethod
    def of(port: int) -> Login:
        # A cluster's hosts may share one home folder.
        return Login(prefect_home() / "logins" / f"{socket.gethostname()}-{port}")

    @staticmethod
    def make(port: int) -> Login:
        """Give the server on `port` a new password, or the one that the user has chosen."""
        login = Login.of(port)
        make_private(login.folder)
        password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
        password = password or f"racecourse:{secrets.token_hex(16)}"
        login.file.write_text(password, "utf-8")
        address = f"http://127.0.0.1:{port}{ENTRANCE}#{_token(password)}"
        login.page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
        bundle = "".join(certifi.contents().partition("-----END CERTIFICATE-----\n")[:2])
        login.certificate.write_text(bundle, "utf-8")
        return login

    @property
    def file(self) -> Path:
        return self.folder / "password"

    @property
    def page(self) -> Path:
        """Opens the UI. A link that held the password would show in the browser's command line."""
        return self.folder / "login.html"

    @property
    def certificate(self) -> Path:
        """Any one authority's. Each client would load them all, though the server has no TLS."""
        return self.folder / "certificate.pem"

    def password(self) -> str:
        return self.file.read_text("utf-8")

    def settings(self) -> dict[str, str]:
        """The Prefect settings that log a client in."""
        password = self.password()
        quicker = {"PREFECT_API_SSL_CERT_FILE": str(self.certificate)}
        return (quicker if self.certificate.exists() else {}) | {
            "PREFECT_API_AUTH_STRING": password,
            # Or a header that the user has set for another server would replace the password.
            "PREFECT_CLIENT_CUSTOM_HEADERS": json.dumps({"Authorization": authorization(password)}),
        }
