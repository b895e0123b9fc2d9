"""The HTTP session of every archive client."""

from typing import Any

import requests
import urllib3

import wvsdb

HTTP_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)


class Session(requests.Session):
    """Names wvsdb to the archive, and gives every request the time-out that pyvo leaves out."""

    def __init__(self, timeout_s: float, retries: urllib3.Retry | int = 0) -> None:
        super().__init__()
        self.headers["User-Agent"] = f"wvsdb/{wvsdb.__version__}"
        self._timeout_s = timeout_s
        for scheme in ("http://", "https://"):
            self.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retries))

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        options["timeout"] = self._timeout_s
        return super().send(request, **options)


def busy_retries(n_retries: int, backoff_s: float) -> urllib3.Retry:
    """For requests that may safely be sent twice."""
    return urllib3.Retry(
        n_retries, status_forcelist=(429, 502, 503, 504), allowed_methods=None, backoff_factor=backoff_s
    )
