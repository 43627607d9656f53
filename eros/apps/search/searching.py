"""One query of a crawl, whose index is first brought up to date. This blocks."""

from collections.abc import Callable

from eros.apps.search.index import NoIndex, reading_index, update
from eros.apps.search.ranking import ALPHA, Results, search
from eros.core.extras import require
from eros.store.location import Location

MODEL = "Xenova/all-MiniLM-L6-v2"


def search_crawl(
    location: Location,
    query: str,
    *,
    page: int = 1,
    limit: int = 10,
    alpha: float = ALPHA,
    model: str | None = None,
    on_indexed: Callable[[int], object] = lambda entered: None,
    on_embedded: Callable[[int, int], object] = lambda done, total: None,
) -> Results:
    """With a `model`, such as MODEL, pages are found by their meaning too."""
    if model is not None:
        require("semantic", "huggingface_hub", "numpy", "onnxruntime", "tokenizers")

    def answer() -> Results:
        update(location, on_indexed)
        nearest = None
        if model is not None:
            from eros.apps.search.semantic import EmbeddingModel

            loaded = EmbeddingModel(model)
            loaded.update(location, on_embedded)
            nearest = loaded.nearest
        with reading_index(location) as index:
            return search(index, query, page=page, limit=limit, alpha=alpha, nearest=nearest)

    try:
        return answer()
    except NoIndex:  # The query came upon damage.
        return answer()
