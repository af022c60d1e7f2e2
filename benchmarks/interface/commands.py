"""Each command as a process of its own, in the folder of inputs. Later ones use earlier results."""

_TRAIN = "--graph ../wordnet.zarr --encoder words.txt --config settings.toml"
_RESNET = "--backbone timm/resnet18.a1_in1k --short-side 160"

COMMANDS = {
    "--help": "--help",
    "graph build": "graph build edges.tsv --text nodes.tsv --features x=x.parquet --out kb.zarr",
    "graph info": "graph info kb.zarr",
    "graph neighbors": "graph neighbors kb.zarr http://example.org/entity/Q7",
    "graph verify": "graph verify kb.zarr",
    "graph embed": "graph embed kb.zarr --encoder words.txt",
    "graph skip-gram": "graph skip-gram kb.zarr --out skip-gram.txt --epochs 1",
    "bench sampler": "bench sampler kb.zarr --seconds 0.5",
    "data prepare": "data prepare triplets.tsv --graph ../wordnet.zarr --out data",
    "train": f"train {_TRAIN} --data data --out run",
    "train --workers 2": f"train {_TRAIN} --data data --out on-ray --workers 2",
    "train --captions": f"train {_TRAIN} --data data --out captions --captions",
    "eval": "eval run",
    "eval, with captions": "eval captions",
    "report": "report run",
    "ablate": f"ablate {_TRAIN} --data data --out tables --rows 1,3 --splits 1 --workers 1",
    "data prepare --images": "data prepare scenes/triplets.csv --graph ../wordnet.zarr "
    "--images scenes --out pixels --unseen overhead",
    "data extract": f"data extract pixels --images scenes {_RESNET}",
    "train, on regions": f"train {_TRAIN} --data pixels --out pixel-run",
    "predict": "predict pixel-run scenes/0000.png --boxes boxes.tsv",
}
