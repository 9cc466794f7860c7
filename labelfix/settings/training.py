"""Settings that both training commands take."""

from dataclasses import dataclass
from typing import Literal

from labelfix.settings.fields import Location, option
from labelfix.settings.method import MethodSettings


@dataclass(frozen=True)
class TrainingSettings(MethodSettings):
    """None leaves the choice to the method: see `labelfix.training.plan.Plan.overridden`."""

    test: Location | None = option(
        None, "A dataset to report accuracy on. It does not affect training."
    )
    test_features: Location | None = option(None, "A .npy file of features for --test.")
    epochs: int | None = option(None, "Passes over the data.", least=1)
    batch_size: int | None = option(None, "Rows in a step, over all processes.", least=2)
    learning_rate: float | None = option(None, "The peak of the cosine schedule.", least=0)
    ramp_epochs: float | None = option(None, "Epochs over which the learning rate rises.", least=0)
    optimizer: Literal["sgd", "adamw"] | None = option(None, "sgd has a momentum of 0.9.")
    weight_decay: float | None = option(None, "The optimizer's weight decay.", least=0)
    average_decay: float | None = option(
        None, "The decay, each step, of the average of the weights. 0 keeps none.", least=0, most=1
    )
    precision: Literal["bfloat16", "float32"] | None = option(
        None, "Training's numeric precision. By default bfloat16 where it is faster."
    )
    compile: bool | None = option(None, "Use torch.compile. By default off.")
    resume: bool = option(False, "Go on from the checkpoint of a stopped --out.", saved=False)
