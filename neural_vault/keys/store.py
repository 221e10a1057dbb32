"""The sealed SQLite file under a vault or a gallery: named values in sections, read and written in transactions.

Without the secret, a file shows its kind, and the number and sizes of the rows in each section.
"""

import secrets
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.constant_time import bytes_eq
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from neural_vault.errors import BadFile, BadInput, BadSecret
from neural_vault.files import STORE_MARK, StrPath, replacing
from neural_vault.hashing import hmac_sha256
from neural_vault.keys.secret import existing_secret, secret_for_new_store, secret_path
from neural_vault.progress import log

APPLICATION_ID = int.from_bytes(STORE_MARK)
VERSION = 1
PAGE_BYTES = 1024
MAX_ROW_BYTES = 900 * 2**20
MAX_NAME = 256  # characters
NONCE_BYTES = 12
PATIENCE = 120  # seconds to wait for another process's transaction

# When SQLite rebalances a table it leaves stale copies of rows' first bytes, which secure_delete misses.
# A page of padding pushes every sealed byte onto overflow pages, which never move and are zeroed when freed.
SCHEMA = (
    "CREATE TABLE header (kind TEXT, id BLOB, verifier BLOB)",
    "CREATE TABLE rows (section TEXT, id BLOB, padding BLOB, sealed BLOB)",
    "CREATE UNIQUE INDEX lookup ON rows (section, id)",
)
# Failures of the disk or of locking, which say nothing about what the file holds.
_OUTSIDE_FAULTS = tuple(f"SQLITE_{name}" for name in ("BUSY", "CANTOPEN", "FULL", "IOERR", "PERM", "READONLY"))


def checked_name(name: str, what: str = "name") -> str:
    """A name in Unicode's composed form, so that an accent is the same from any keyboard."""
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
        raise BadInput(f"a {what} must be text of 1 to {MAX_NAME} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise BadInput(f"the {what} {name!r} holds a control character, or bytes that are not text")
    return unicodedata.normalize("NFC", name)


class PathTaken(BadInput):
    """A store cannot be created, because a file is already there."""


class Store:
    """An open store. Each transaction has its own connection, so threads and forks may share this object."""

    def __init__(self, path: Path, kind: str, store_id: bytes, secret: bytes) -> None:
        self.path, self.kind, self.id = path, kind, store_id
        keys = HKDF(SHA256(), 128, store_id, f"neural-vault store v1 {kind}".encode()).derive(secret)
        self._verifier, self._index_key, self._cipher = keys[:32], keys[32:64], AESGCM(keys[64:96])
        self.key = keys[96:]  # for the store's owner to derive from

    @classmethod
    @contextmanager
    def creating(cls, path: StrPath, kind: str, secret: bytes | None) -> Iterator["Store"]:
        """Yield an empty store, which appears at `path` only if the block finishes, and stays usable after it."""
        path = Path(path).absolute()
        journal = Path(f"{path}-journal")
        if journal.exists() and not path.exists():  # SQLite would play it back into the new file
            raise BadInput(f"{journal} is left from an earlier {kind}; put it back beside that file, or delete it")
        try:
            if path.exists():
                raise FileExistsError
            store = cls(path, kind, secrets.token_bytes(32), secret_for_new_store(kind, secret))
            with replacing(path, private=True, exclusive=True) as store.path:
                with _transaction(store.path, kind, "IMMEDIATE") as database:
                    for statement in (f"PRAGMA application_id={APPLICATION_ID}", f"PRAGMA user_version={VERSION}"):
                        database.execute(statement)
                    for statement in SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO header VALUES (?, ?, ?)", (kind, store.id, store._verifier))
                yield store
        except FileExistsError as error:
            raise PathTaken(f"cannot create the {kind} {path}: a file is already there") from error
        store.path = path

    @classmethod
    def open(cls, path: StrPath, kind: str, secret: bytes | None) -> "Store":
        """Open a store of this kind ("vault" or "gallery"). `None` means the user's secret file."""
        path = Path(path).absolute()
        if not path.is_file():
            raise BadInput(f"there is no {kind} at {path}")
        with _transaction(path, kind, "DEFERRED") as database:
            store_id, verifier = _header(database, path, kind)
        store = cls(path, kind, store_id, existing_secret(kind, secret))
        if not bytes_eq(verifier, store._verifier):
            source = f"the secret in {secret_path(kind)}" if secret is None else "the secret given"
            raise BadSecret(f"wrong secret: the {kind} {path} was not made with {source}")
        return store

    def reading(self) -> AbstractContextManager["Rows"]:
        """A consistent view of the rows. Writers wait for it, so keep it short."""
        return self._rows("DEFERRED")

    def writing(self) -> AbstractContextManager["Rows"]:
        """The only writer: its changes are all on the disk when the block finishes, or none is."""
        return self._rows("IMMEDIATE")

    @contextmanager
    def _rows(self, lock: str) -> Iterator["Rows"]:
        with _transaction(self.path, self.kind, lock) as database:
            if _header(database, self.path, self.kind) != (self.id, self._verifier):
                raise BadFile(f"{self.path} was replaced by another {self.kind} after it was opened")
            yield Rows(self, database)


class Rows:
    """A store's values within one transaction. Names are kept only as keyed hashes; sections are in the clear."""

    def __init__(self, store: Store, database: sqlite3.Connection) -> None:
        self._store, self._database = store, database

    def get(self, section: str, name: str) -> bytes | None:
        place = self._place(section, name)
        row = self._database.execute("SELECT sealed FROM rows WHERE section = ? AND id = ?", place).fetchone()
        return None if row is None else self._unseal(*place, row[0])

    def has(self, section: str, name: str) -> bool:
        found = self._database.execute("SELECT 1 FROM rows WHERE section = ? AND id = ?", self._place(section, name))
        return found.fetchone() is not None

    def values(self, section: str) -> Iterator[bytes]:
        """Every value of a section, in no useful order. A damaged one is logged and left out."""
        for row_id, sealed in self._database.execute("SELECT id, sealed FROM rows WHERE section = ?", (section,)):
            try:
                yield self._unseal(section, row_id, sealed)
            except BadFile as error:
                log.warning("%s", error)

    def put(self, section: str, name: str, value: bytes) -> None:
        """Add a value or replace it. The old one leaves the file's bytes."""
        if len(value) > MAX_ROW_BYTES - 2 * PAGE_BYTES:
            raise BadInput(f"a {self._store.kind} cannot hold a {section} of more than {MAX_ROW_BYTES >> 20} MiB")
        place, nonce = self._place(section, name), secrets.token_bytes(NONCE_BYTES)
        sealed = nonce + self._store._cipher.encrypt(nonce, value, section.encode() + place[1])
        self._database.execute("REPLACE INTO rows VALUES (?, ?, zeroblob(?), ?)", (*place, PAGE_BYTES, sealed))

    def delete(self, section: str, name: str) -> bool:
        """Remove a value from the file's bytes, even a damaged one, and say whether it was there."""
        place = self._place(section, name)
        return self._database.execute("DELETE FROM rows WHERE section = ? AND id = ?", place).rowcount > 0

    def _place(self, section: str, name: str) -> tuple[str, bytes]:
        return section, hmac_sha256(self._store._index_key, f"{section}\0{name}".encode())

    def _unseal(self, section: str, row_id: bytes, sealed: bytes) -> bytes:
        try:
            view = memoryview(sealed)
            return self._store._cipher.decrypt(view[:NONCE_BYTES], view[NONCE_BYTES:], section.encode() + row_id)
        except (InvalidTag, TypeError, ValueError):
            raise BadFile(f"a {section} in {self._store.path} is damaged; restore the file from a backup") from None


@contextmanager
def _transaction(path: Path, kind: str, lock: str) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.as_uri()}?mode=rw"  # never create a file by accident
        with closing(sqlite3.connect(uri, PATIENCE, isolation_level=None, uri=True)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES)
            # Builds differ in their defaults, and a write-ahead log would keep deleted rows.
            database.executescript(
                f"PRAGMA page_size={PAGE_BYTES}; PRAGMA cell_size_check=ON; PRAGMA secure_delete=ON;"
                f"PRAGMA journal_mode=DELETE; PRAGMA synchronous=EXTRA; PRAGMA fullfsync=ON; BEGIN {lock}"
            )
            yield database
            database.execute("COMMIT")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the latter when SQLite quotes a damaged schema
        if getattr(error, "sqlite_errorname", "").startswith(_OUTSIDE_FAULTS):
            raise BadInput(f"cannot use the {kind} {path}: {error}") from error
        raise BadFile(f"{path} is damaged, or is not a {kind}") from error


def _header(database: sqlite3.Connection, path: Path, kind: str) -> tuple[bytes, bytes]:
    """The store's id and the verifier of its secret, once the file is known to be of our format and this kind."""
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise BadFile(f"{path} is not a {kind}")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) != VERSION:
        raise BadFile(f"{path} has format version {version}, but this release of neural-vault reads only {VERSION}")
    # A view or trigger in a foreign schema could make any query run without end.
    if {row[0] for row in database.execute("SELECT sql FROM sqlite_master")} == set(SCHEMA):
        match database.execute("SELECT kind, id, verifier FROM header").fetchmany(2):
            case [(found, bytes(store_id), bytes(verifier))] if found == kind:
                return store_id, verifier
            case [("vault" | "gallery" as found, _, _)] if found != kind:
                raise BadFile(f"{path} is a {found}, not a {kind}")
    raise BadFile(f"{path} is damaged: its tables are not those of a {kind}")
