"""A TLS certificate for a site's broker, from an authority that signs nothing else."""

import ipaddress
from contextlib import suppress
from datetime import datetime, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from wideep.edge.admin.signing.keys import private_pem

# A board or a Pi may believe that it is 1970, and nobody wants to reflash sixty boards on an expiry date.
VALID = datetime(1970, 1, 1, tzinfo=timezone.utc), datetime(2099, 12, 31, tzinfo=timezone.utc)


def make_certificates(host: str) -> tuple[bytes, bytes, bytes]:
    """The authority's certificate, the broker's, and the broker's key. The authority's key is thrown away."""
    signer, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer = _name("wideep site authority")

    def certify(subject: x509.Name, owner: ec.EllipticCurvePrivateKey, *uses: x509.ExtensionType) -> bytes:
        builder = x509.CertificateBuilder(issuer, subject, owner.public_key(), x509.random_serial_number())
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(owner.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
            *uses,
        ):
            builder = builder.add_extension(
                extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            )
        builder = builder.not_valid_before(VALID[0]).not_valid_after(VALID[1])
        return builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM)

    # Older mbedTLS matches an address only when it is written as a name.
    names: list[x509.GeneralName] = [x509.DNSName(host)]
    with suppress(ValueError):
        names.append(x509.IPAddress(ipaddress.ip_address(host)))
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    serves = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return (
        certify(issuer, signer, x509.BasicConstraints(True, 0), signs_certificates),
        certify(
            _name(host), key, x509.BasicConstraints(False, None), x509.SubjectAlternativeName(names), serves
        ),
        private_pem(key),
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
