"""Finding passages by their meaning, with a sentence-embedding model in ONNX form. These calls block."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from eros.apps.search.entries import PASSAGE_BITS, embedded_text
from eros.apps.search.index import reading_index, writing_index
from eros.core.errors import ErosError
from eros.runtime.connection import Connection
from eros.store.location import Location

# Where models keep their weights, the smallest first.
_WEIGHTS = "onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"
_TOKENIZER = "tokenizer.json"
# Small models were trained on no more, and time grows faster than length.
_MOST_TOKENS = 256
_BATCH = 32


class EmbeddingModel:
    """`name` is a folder, or a model on the Hugging Face hub, which is downloaded once."""

    def __init__(self, name: str) -> None:
        try:
            weights, tokenizer = _file(name, _WEIGHTS), _file(name, [_TOKENIZER])
            options = onnxruntime.SessionOptions()
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
            self.embed("")
        except Exception as error:  # The errors of these libraries have no narrower base.
            reason = str(error).strip().partition("\n")[0]
            raise ErosError(f"cannot load the model {name}: {reason}") from None
        self._identity = f"{weights.resolve()} {weights.stat().st_mtime_ns}"

    def embed(self, text: str) -> NDArray[numpy.float32]:
        """The mean of its tokens' vectors, at length 1. One text at a time needs no padding."""
        tokens = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {
            each.name: numpy.array([given[each.name]], numpy.int64) for each in self._session.get_inputs()
        }
        vector = numpy.atleast_2d(self._session.run(None, inputs)[0][0]).mean(axis=0)
        return numpy.asarray(vector / (numpy.linalg.norm(vector) or 1), numpy.float32)

    def update(self, location: Location, watch: Callable[[int, int], object]) -> None:
        """Embeds the passages that have no vector yet, a few to a transaction, so that others can search."""
        with reading_index(location) as db:
            due = db.all(
                """SELECT min(id) FROM passages
                WHERE digest NOT IN (SELECT digest FROM vectors WHERE model = $1) GROUP BY digest""",
                self._identity,
            )
        for start in range(0, len(due), _BATCH):
            watch(start, len(due))
            with reading_index(location) as db:
                passages = db.all(
                    f"""SELECT digest, title, path, text FROM passages
                    JOIN pages ON pages.id = passages.id >> {PASSAGE_BITS} WHERE passages.id = ANY($1)""",
                    [id for (id,) in due[start : start + _BATCH]],
                )
            rows = [
                (digest, self._identity, self.embed(embedded_text(*parts)).astype("<f2").tobytes())
                for digest, *parts in passages
            ]
            with writing_index(location) as db:
                db.many("REPLACE INTO vectors VALUES ($1, $2, $3)", rows)
        if due:
            with writing_index(location) as db:
                db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")
            watch(len(due), len(due))

    def nearest(self, db: Connection, text: str) -> list[int]:
        """The ids of all passages, nearest in meaning first."""
        rows = db.all(
            "SELECT id, vector FROM passages JOIN vectors USING (digest) WHERE model = $1", self._identity
        )
        sought = self.embed(text)
        vectors = numpy.frombuffer(b"".join(vector for _, vector in rows), "<f2").reshape(-1, len(sought))
        return [rows[at][0] for at in numpy.argsort(-(vectors @ sought), kind="stable")]


def _file(model: str, names: Sequence[str]) -> Path:
    """The first of these files that the model has. The hub is asked only if none has been downloaded."""
    if (folder := Path(model).expanduser()).is_dir():
        found = (folder / name for name in names if (folder / name).is_file())
    elif model.startswith(("/", ".", "~")):
        raise FileNotFoundError("there is no such folder")
    else:
        from huggingface_hub import try_to_load_from_cache

        cached = (try_to_load_from_cache(model, name) for name in names)
        found = (Path(path) for path in cached if isinstance(path, str))
    if path := next(found, None) or (not folder.is_dir() and _downloaded(model, names)):
        return path
    raise FileNotFoundError(f"it has no {' or '.join(names)}")


def _downloaded(model: str, names: Sequence[str]) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    for name in names:
        with suppress(errors.RemoteEntryNotFoundError):
            return Path(hf_hub_download(model, name))
    return None
