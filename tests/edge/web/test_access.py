"""The link to the page."""

import errno

import ifaddr

from wideep.edge.web import access


def test_a_sandbox_that_hides_the_machines_addresses_does_not_stop_the_page(monkeypatch):
    def forbidden():
        raise OSError(errno.EAFNOSUPPORT, "Address family not supported by protocol")

    monkeypatch.setattr(ifaddr, "get_adapters", forbidden)
    assert access.address("0.0.0.0", 8471) == "http://localhost:8471/"
