"""Looking for planted secrets in every byte under a folder."""

import pyarrow.parquet as pq


def files_with(secret, folder):
    def content(file):
        if file.suffix != ".parquet":
            return file.read_bytes()
        cells = str(pq.read_table(file).to_pydict()), str(pq.read_metadata(file).metadata)
        return file.read_bytes() + "".join(cells).encode()

    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files
    return [file for file in files if secret.encode() in content(file)]
