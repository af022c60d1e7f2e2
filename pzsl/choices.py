"""What options and settings choose among. It imports nothing, so that `--help` stays quick."""

from typing import Literal

Among = Literal["all", "unseen", "added"]
BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yyxx"]
Loss = Literal["adjusted", "unbalanced", "softmax", "literal", "warp", "hinge", "hex", "logistic"]
Placement = Literal["auto", "replicated", "partitioned"]
Pool = Literal["test", "development"]
Precision = Literal["auto", "float32", "bfloat16"]
Vocabulary = Literal["synsets", "phrases"]
