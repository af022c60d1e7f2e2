"""`pzsl data ...`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from pzsl.cli.options import (
    Address,
    Gpus,
    GraphStore,
    Overwrite,
    Threads,
    Wait,
    Workers,
    folder_option,
    lasting,
)

app = Typer(help="Prepare annotations and region features.", no_args_is_help=True)


@app.command()
def prepare(
    source: Annotated[Path, Argument(help="A table of triplets, or VRD's folder.")],
    graph: GraphStore,
    out: Annotated[Path, folder_option("DATA", "The folder to make.", writes=True)],
    seed: Annotated[int, Option(help="Decides the split.")] = 0,
    pool: Annotated[
        Literal["test", "development"], Option(help="Where unseen predicates are drawn from.")
    ] = "test",
    unseen: Annotated[
        list[str] | None, Option(help="Hold out this predicate, and draw none. Repeatable.")
    ] = None,
    images: Annotated[Path | None, Option(help="Keep only the images in this folder.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn annotations into a zero-shot split."""
    import graphstore
    from pzsl.data.prepare import prepare

    dataset = prepare(
        source,
        graphstore.open(graph),
        out,
        seed=seed,
        pool=pool,
        unseen=unseen or (),
        images=images,
        overwrite=overwrite,
    )
    print(dataset.summary())


@app.command()
def extract(
    data: Annotated[Path, Argument(callback=lasting)],
    images: Annotated[Path, Option(help="The folder of images.")],
    backbone: Annotated[str, Option(help="faster-rcnn, or a hub model's name.")] = "faster-rcnn",
    weights: Annotated[
        Path | None, Option(help="Faster R-CNN's state dict. [default: COCO, downloaded]")
    ] = None,
    short_side: Annotated[int, Option(min=32, max=4096, help="Pixels after resizing.")] = 800,
    overwrite: Overwrite = False,
    address: Address = None,
    workers: Workers = None,
    threads: Threads = None,
    gpus: Gpus = None,
    wait: Wait = 0,
) -> None:
    """Add the features of every subject, object and union box. Resumes if interrupted."""
    from pzsl.compute import Compute
    from pzsl.data.dataset import Dataset
    from pzsl.regions.extract import extract

    dataset = Dataset(data)
    files = [images, *filter(None, [weights]), *filter(Path.is_dir, [Path(backbone)])]
    compute = Compute(address=address, workers=workers, threads=threads, gpus=gpus, wait=wait)
    with compute.running_models(
        read=files, modules=["timm", "torchvision", "transformers"]
    ) as spread:
        regions, dim = extract(
            dataset,
            images,
            backbone=backbone,
            weights=weights,
            short_side=short_side,
            overwrite=overwrite,
            spread=spread,
        )
    print(f"{data}: {regions:,} regions of {dim} dimensions")
