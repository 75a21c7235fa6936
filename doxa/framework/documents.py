"""Results and models as stored documents, which is also how a result travels to the client."""

from typing import Any

from doxa.codec import Sealed, decode
from doxa.framework.declarations import find_analysis
from doxa.result import Model, Result, describe_model


def result_document(result: Result) -> dict[str, Any]:
    """Each table is sealed, so that one can be read without decoding the others."""
    return {
        "finding": result.finding,
        "methods": result.methods,
        "summary": result.summary,
        "warnings": result.warnings,
        "tables": {
            name: {"rows": len(table), "columns": table.columns.tolist(), "data": Sealed(table)}
            for name, table in result.tables.items()
        },
        "models": {name: describe_model(model) for name, model in result.models.items()},
        "provenance": result.provenance,
    }


def open_result(document: dict[str, Any]) -> Result:
    tables = {name: decode(table["data"]) for name, table in document["tables"].items()}
    models = {name: Model(**model) for name, model in document["models"].items()}
    captions = find_analysis(document["provenance"]["kind"]).captions
    return Result(**{**document, "tables": tables, "models": models}, captions=captions)


def model_document(model: Model) -> dict[str, Any]:
    return {"family": model.family, "summary": model.summary, "state": model.state}
