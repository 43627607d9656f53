"""A private certificate authority.

authority = Authority(tmp_path)
site = Site(routes, tls=authority.context("127.0.0.1"))   # trusted through authority.file
certificate, key = authority.issue("localhost")           # PEM files, for nginx
"""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from eros.core.addresses import is_numeric


class Authority:
    def __init__(self, folder):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Test authority {x509.random_serial_number()}")
        signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        self.file = self._sign(self._name, self._key, 30, x509.BasicConstraints(True, 0), signs_certificates)

    def issue(self, *hosts, days=30, by_rsa=False):
        """The files of a certificate and its key. With negative `days` it has expired."""
        key = rsa.generate_private_key(65537, 2048) if by_rsa else ec.generate_private_key(ec.SECP256R1())
        names = [
            x509.IPAddress(ip_address(host)) if is_numeric(host) else x509.DNSName(host) for host in hosts
        ]
        certificate = self._sign(_name("Test site"), key, days, x509.SubjectAlternativeName(names))
        key_file = certificate.with_suffix(".key")
        key_file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        return certificate, key_file

    def context(self, *hosts, **how):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.issue(*hosts, **how))
        return context

    def _sign(self, subject, key, days, *extensions):
        serial, end = x509.random_serial_number(), datetime.now(UTC) + timedelta(days)
        draft = x509.CertificateBuilder(
            self._name, subject, key.public_key(), serial, end - timedelta(60), end
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            draft = draft.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        file = self._folder / f"{serial:x}.pem"
        file.write_bytes(draft.sign(self._key, SHA256()).public_bytes(Encoding.PEM))
        return file


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
