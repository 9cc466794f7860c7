"""The usual alternative to labelfix: timm features, logistic regression and cleanlab.

python examples/benchmarks/peer.py IMAGE_FOLDER     needs: pip install cleanlab
"""

import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits


def features_of(folder: str) -> tuple[np.ndarray, np.ndarray]:
    import timm
    import torch
    import torchvision

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", True, img_size=224)
    recipe = timm.data.resolve_model_data_config(network) | {"input_size": (3, 224, 224)}
    dataset = torchvision.datasets.ImageFolder(folder, timm.data.create_transform(**recipe))
    network.to(device).eval().requires_grad_(False)
    batches = torch.utils.data.DataLoader(dataset, 32, num_workers=2)
    vectors = [network(images.to(device)).cpu().numpy() for images, _ in batches]
    return np.concatenate(vectors), np.array(dataset.targets)


def corrected(features: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return the labels once cleanlab's suggestion is taken for every row that it flags."""
    from cleanlab.filter import find_label_issues

    with threadpool_limits(1):
        classifier = LogisticRegression(max_iter=1000)
        chances = cross_val_predict(classifier, normalize(features), given, method="predict_proba")
    return np.where(find_label_issues(given, chances, n_jobs=1), chances.argmax(axis=1), given)


if __name__ == "__main__":
    features, given = features_of(sys.argv[1])
    print(f"{(corrected(features, given) != given).sum()} labels changed")
