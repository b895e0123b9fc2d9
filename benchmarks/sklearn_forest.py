"""Copy a scikit-learn forest into wvsdb's layout, so that both can be asked for the same votes."""

import numpy as np

from wvsdb.science.forest import Forest
from wvsdb.science.forest.nodes import LARGEST, LEAF_CODE


def from_sklearn(classifier) -> Forest:
    sizes, codes, thresholds = [], [], []
    for estimator in classifier.estimators_:
        tree = estimator.tree_
        levels = [np.array([0])]
        while len(splits := levels[-1][tree.children_left[levels[-1]] >= 0]):
            levels.append(np.column_stack([tree.children_left[splits], tree.children_right[splits]]).ravel())
        order = np.concatenate(levels)
        is_split = tree.children_left[order] >= 0
        columns = 2 * tree.feature[order] + (tree.missing_go_to_left[order] == 0)
        sizes.append(len(order))
        codes.append(np.where(is_split, columns, LEAF_CODE + tree.value[order, 0].argmax(axis=1)))
        thresholds.append(np.minimum(tree.threshold[order[is_split]], LARGEST))
    # scikit-learn compares float32 values with float64 thresholds: rounding down keeps every outcome.
    exact = np.concatenate(thresholds)
    rounded = exact.astype(np.float32)
    rounded = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return Forest.from_arrays(
        np.array(sizes, np.uint32),
        np.concatenate(codes).astype(np.uint16),
        rounded,
        classifier.n_features_in_,
        classifier.n_classes_,
    )
