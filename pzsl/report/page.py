"""`pzsl report`: gather the parts, and write the page."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from graphstore import InputError
from graphstore.progress import progress
from graphstore.storage.atomic import replace_file
from pzsl.ablation.results import MANIFEST, Ablation, comparison
from pzsl.ablation.rows import BASE
from pzsl.charts import long_tail
from pzsl.data.images import ImageFolder
from pzsl.evaluation.evaluate import Evaluation
from pzsl.evaluation.table import BASELINES, results_table
from pzsl.regions.store import images_folder
from pzsl.report import figures
from pzsl.report.samples import samples
from pzsl.training.config import FILE_SETTINGS
from pzsl.training.run import Run

_OUR_PAGE = b'<meta name="generator" content="pzsl">'


def write_report(
    folders: Sequence[Path],
    out: Path,
    *,
    images: Path | None = None,
    graph: str | None = None,
    data: Path | None = None,
    overwrite: bool = False,
) -> None:
    """An ablation shows its tables, and its first base run. An earlier report is replaced."""
    if out.exists() and not overwrite:
        with out.open("rb") as stream:
            if _OUR_PAGE not in stream.read(1000):
                raise InputError(
                    f"{out}: is not a report; choose another path, or pass --overwrite"
                )
    tables, runs = [], dict[str, Run]()
    for folder in folders:
        if (folder / MANIFEST).exists():
            ablation = Ablation.load(folder)
            tables += [(str(folder), table) for table in ablation.tables()]
            base = folder / f"{BASE}-0"
            if "inputs" in ablation.rows.get(BASE, {}).get(base, {}):
                runs[str(base)] = Run.load(base, graph, folder / "data-0")
        else:
            runs[str(folder)] = Run.load(folder, graph, data)
    sections = []
    with progress("Reporting", len(runs), "runs") as bar:
        for name, run in runs.items():
            sections.append(_section(name, run, images))
            bar.update()
    if len(sections) > 1:
        tables.insert(0, ("The runs", comparison({s["name"]: s["results"] for s in sections})))

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        tables=tables, runs=sections, baselines=BASELINES.values(), inline=_inline
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    replace_file(out, page.encode())


def _section(name: str, run: Run, images: Path | None) -> dict[str, Any]:
    evaluation = Evaluation(run)
    dataset, results = evaluation.dataset, evaluation.results()
    if not images and run.has_pixels and images_folder(dataset).is_dir():
        images = images_folder(dataset)
    settings = run.config.model_dump()
    # A page needs none of our folders.
    for key in FILE_SETTINGS:
        settings[key] = settings[key] and Path(settings[key]).name
    return {
        "name": name,
        "results": results,
        "table": results_table(results),
        "has_pixels": run.has_pixels,
        "curves": _inline(figures.curves(evaluation)),
        "long_tail": _inline(long_tail(dataset)),
        "frequency": _inline(figures.accuracy_by_frequency(evaluation)),
        "embeddings": _inline(figures.embeddings(evaluation)),
        "samples": samples(evaluation, ImageFolder(images) if images else None),
        "data": dataset.summary(),
        "settings": settings,
    }


def _inline(picture: Figure | Image.Image) -> str:
    content, kind = io.BytesIO(), "png" if isinstance(picture, Figure) else "jpeg"
    save = picture.savefig if isinstance(picture, Figure) else picture.save
    save(content, format=kind)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
