"""Write the manual's other samples beside this script: a partitioned folder, a Delta table and an encrypted file.

It needs pyarrow, deltalake, and Node.js for AES-GCM.
"""

import base64
import subprocess
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

HERE = Path(__file__).parent
MASTER_KEYS = {"footers": b"0123456789012345", "pay": b"1234567890123450"}
WRAP = """
const crypto = require("crypto"), [master, key, id] = process.argv.slice(1), nonce = crypto.randomBytes(12);
const cipher = crypto.createCipheriv("aes-128-gcm", Buffer.from(master, "hex"), nonce).setAAD(Buffer.from(id));
process.stdout.write(Buffer.concat([nonce, cipher.update(key, "hex"), cipher.final(), cipher.getAuthTag()]));
"""


class InMemoryKms(pe.KmsClient):
    def wrap_key(self, key: bytes, master_key_id: str) -> str:
        wrapped = subprocess.check_output(["node", "-e", WRAP, MASTER_KEYS[master_key_id].hex(), key.hex(), master_key_id])
        return base64.b64encode(wrapped).decode()


if __name__ == "__main__":
    trips = pq.read_table(HERE / "trips.parquet", columns=["id", "started", "city", "fare"])
    pq.write_to_dataset(trips, HERE / "trips", partition_cols=["city"], basename_template="part-{i}.parquet")

    deltalake.write_deltalake(HERE / "trips_delta", trips)
    deltalake.DeltaTable(HERE / "trips_delta").delete("fare IS NULL")

    config = pe.EncryptionConfiguration(footer_key="footers", column_keys={"pay": ["salary"]})
    properties = pe.CryptoFactory(lambda _: InMemoryKms()).file_encryption_properties(pe.KmsConnectionConfig(), config)
    staff = pa.table({"name": ["Ama", "Bjørn"], "salary": [5200, 4800]})
    pq.write_table(staff, HERE / "staff.parquet", encryption_properties=properties)
