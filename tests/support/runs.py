"""Reading what a training run left in its folder."""

import json

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cluster.tensor_files import load_tree
from pzsl.training.run import CHECKPOINT, CURVES, STARTS


def weights(folder):
    """The model's, and all that the optimizer keeps."""
    parts = load_tree(folder / CHECKPOINT)["parts"]
    return dict(parts["model"]), dict(parts["optimizer"]["state"])


def steps_saved(folder):
    return load_tree(folder / CHECKPOINT)["step"] if (folder / CHECKPOINT).exists() else 0


def curve(folder, name="loss"):
    """(step, value) as TensorBoard shows them."""
    events = EventAccumulator(str(folder / CURVES), {"scalars": 0}).Reload()
    return [(point.step, point.value) for point in events.Scalars(name)]


def starts(folder):
    lines = (folder / STARTS).read_text().splitlines() if (folder / STARTS).exists() else []
    return list(map(json.loads, lines))
