"""`pzsl predict` and `report`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from pzsl.choices import Among
from pzsl.cli.options import (
    AsJson,
    BoxFormat,
    MovedData,
    MovedGraph,
    Overwrite,
    check_unused,
    lasting,
)

app = Typer()

_PICTURES = ".png", ".jpg", ".jpeg", ".webp", ".svg", ".pdf"


@app.command()
def predict(
    run: Path,
    images: Annotated[list[Path], Argument(metavar="IMAGE...")],
    boxes: Annotated[
        Path | None, Option(help="A table or JSON file of boxes. [default: detect them]")
    ] = None,
    box_format: BoxFormat = None,
    add: Annotated[
        list[str] | None, Option(help="A synset, or 'phrase: definition', to rank too. Repeatable.")
    ] = None,
    predicates: Annotated[
        Path | None, Option(help="A table of phrase, node and definition, to rank too.")
    ] = None,
    graph: Annotated[str | None, Option(help="The store, for added synsets.")] = None,
    among: Annotated[Among, Option(help="The predicates to rank.")] = "all",
    top: Annotated[int, Option(min=1, help="Triplets for each image.")] = 20,
    specific: Annotated[
        float | None,
        Option(help="Give only the most specific predicates that reach this probability."),
    ] = None,
    describe: Annotated[bool, Option("--describe", help="Say each pair in words.")] = False,
    as_json: AsJson = False,
    draw: Annotated[
        Path | None, Option(help="A picture's file, or a folder for several.", callback=lasting)
    ] = None,
    overwrite: Overwrite = False,
    detector: Annotated[
        str | None, Option(help="A hub model. [default: the run's own, else DETR]")
    ] = None,
    min_confidence: Annotated[float, Option(min=0.01, max=1, help="Of a detected box.")] = 0.7,
    encoder: Annotated[
        str | None, Option(help="Where the text encoder is now, if it moved.")
    ] = None,
) -> None:
    """Print the best triplets of each image."""
    import graphstore
    from graphstore.progress import note, progress
    from pzsl.data.images import UnreadableImageError
    from pzsl.data.readers.meanings import read_meanings
    from pzsl.prediction.given_boxes import read_boxes

    images = list(dict.fromkeys(images))
    for image in images:
        image.stat()
    pictures = _picture_files(draw, images, overwrite) if draw else {}
    given = dict(zip(images, read_boxes(boxes, images, box_format), strict=True)) if boxes else {}
    store = graphstore.open(graph) if graph else None
    listed = read_meanings(predicates, store) if predicates else []

    from pzsl.prediction.predictor import Predictor

    model, results = Predictor(run, encoder=encoder, detector=detector), []
    unreadable = []
    model.add(*(add or ()), *(each for each in listed if each.kind != "entity"), graph=store)
    if model.inputs.startswith("entity names"):
        note(f"{run} goes by {model.inputs}, not by pixels")
    with progress("Predicting", len(images), "images") as bar:
        for image in images:
            _, corners, names = zip(*given[image], strict=True) if boxes else (None,) * 3
            bar.update()
            try:
                found = model.predict(
                    image,
                    corners,
                    names,
                    top=top,
                    among=among,
                    specific=specific,
                    describe=describe,
                    min_confidence=min_confidence,
                )
            except UnreadableImageError as error:
                unreadable.append(f"error: {error}")
                continue
            if as_json:
                results.append(found.as_json())
            else:
                bar.write(f"{found}\n")
            if pictures:
                pictures[image].parent.mkdir(parents=True, exist_ok=True)
                found.draw().savefig(pictures[image])
    if as_json:
        print(json.dumps({"images": results}))
    if unreadable:
        sys.exit("\n".join(unreadable))


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or ablations' folders.")],
    out: Annotated[Path, Option(help="The page to write.", callback=lasting)] = Path("report.html"),
    images: Annotated[
        Path | None, Option(help="Photos for the samples. [default: those of extraction]")
    ] = None,
    graph: MovedGraph = None,
    data: MovedData = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one self-contained HTML page of tables, curves, embeddings and samples."""
    from pzsl.report.page import write_report

    write_report(runs, out, images=images, graph=graph, data=data, overwrite=overwrite)
    print(out)


def _picture_files(draw: Path, images: list[Path], overwrite: bool) -> dict[Path, Path]:
    from graphstore import InputError

    is_file = draw.suffix.lower() in _PICTURES
    files = {image: draw if is_file else draw / f"{image.stem}.png" for image in images}
    if len(set(files.values())) < len(images):
        raise InputError(f"{draw}: several images would be drawn to one file")
    sources = {image.resolve() for image in images}
    for file in files.values():
        if file.resolve() in sources:
            raise InputError(f"{file}: is one of the images; draw to another place")
        check_unused(file, overwrite)
    return files
