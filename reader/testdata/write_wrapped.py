"""Writes folders of three files through pyarrow's CryptoFactory: write_wrapped.py DIR HOST:PORT.

The service at that address wraps a key that is posted to /MASTER_KEY_ID. The words of a folder's name say
how its files are encrypted.
"""

import http.client
import json
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

FOLDERS = "single double single-external double-external double-external-signed double-json single-vault double-vault"


class Client(pe.KmsClient):  # type: ignore[misc]
    def __init__(self, words: list[str]) -> None:
        super().__init__()
        self.words = words

    def wrap_key(self, key: bytes, master_key_id: str) -> str:
        service = http.client.HTTPConnection(sys.argv[2])
        service.request("POST", "/" + master_key_id, key)
        wrapped = service.getresponse().read().decode()
        if "json" in self.words:
            return json.dumps({"masterKeyVersion": "NO_VERSION", "encryptedKey": wrapped})
        return "vault:" + wrapped if "vault" in self.words else wrapped


def write(folder: Path) -> None:
    words = folder.name.split("-")
    factory = pe.CryptoFactory(lambda _: Client(words))
    config = pe.EncryptionConfiguration(
        footer_key="footers",
        column_keys={"pay": ["salary"]},
        double_wrapping="double" in words,
        internal_key_material="external" not in words,
        plaintext_footer="signed" in words,
    )
    folder.mkdir()
    for part in range(3):
        path, ids = str(folder / f"{part}.parquet"), range(10 * part, 10 * part + 10)
        properties = factory.file_encryption_properties(pe.KmsConnectionConfig(), config, path)
        table = pa.table({"id": list(ids), "salary": [100 * i for i in ids]})
        pq.write_table(table, path, encryption_properties=properties)


for name in FOLDERS.split():
    write(Path(sys.argv[1], name))
