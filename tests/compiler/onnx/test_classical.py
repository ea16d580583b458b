"""What skl2onnx writes."""

import numpy as np
from models import Model, agrees, assert_matches, assert_refused, probe

ML = {"domain": "ai.onnx.ml"}


def numbers(m, count):
    return m.floats(count).tolist()


@agrees(18, seeds=16)
def test_linear_classifier(m):
    rows, transform = m.pick(1, 2, 4), m.pick("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO")
    x = m.Scaler(m.input(5, 3), offset=numbers(m, 3), scale=numbers(m, 3), **ML)
    attributes = {"coefficients": numbers(m, 3 * rows), "intercepts": numbers(m, rows), "post_transform": transform}
    m.present = {"MatMul"}
    labels = [7, -2, 30, 4][: max(rows, 2)]
    return m.LinearClassifier(x, classlabels_ints=labels, multi_class=m.integers(0, 1), outputs=2, **attributes, **ML)


@agrees(18, seeds=6)
def test_linear_regressor(m):
    targets = m.integers(1, 3)
    attributes = m.pick({}, {"intercepts": numbers(m, targets)})
    attributes["post_transform"] = m.pick("NONE", "LOGISTIC") if targets > 1 else "NONE"
    return m.LinearRegressor(m.input(4, 3), coefficients=numbers(m, 3 * targets), targets=targets, **attributes, **ML)


@agrees(18, seeds=4)
def test_preprocessing(m):
    values = m.floats(4, 3)
    values[1], values[2] = 0, -abs(values[2])
    x, integers = m.input(value=values), m.input(value=m.rng.integers(0, 5, (4, 2)))
    gaps = m.input(value=np.where(values > 0, values, np.float32(np.nan)))
    return [
        *(m.Normalizer(x, norm=norm, **ML) for norm in ("MAX", "L1", "L2")),
        m.Scaler(integers, offset=[0.5], scale=[3.0], **ML),
        m.Binarizer(x, threshold=m.pick(0.0, 0.3), **ML),
        m.Imputer(gaps, imputed_value_floats=numbers(m, 3), replaced_value_float=np.nan, **ML),
        m.Imputer(integers, imputed_value_int64s=[9], replaced_value_int64=2, **ML),
        m.ArrayFeatureExtractor(x, [[2], [0]], **ML),
        m.ArrayFeatureExtractor(np.int32([5, 6, 7, 8, 9]), integers, **ML),
        m.FeatureVectorizer(x, x, inputdimensions=[2, 4], **ML),
        m.OneHotEncoder(integers, cats_int64s=[3, 0, 1], **ML),
        m.LabelEncoder(integers, keys_int64s=[3, 0, 1], values_int64s=[7, 8, 9], **ML),
        m.LabelEncoder(integers, keys_int64s=[2, 4], values_floats=[0.5, 8.0], default_float=-2.0, **ML),
    ]


def test_an_unknown_category_is_an_error_where_the_model_says_so():
    m = Model()
    y = m.OneHotEncoder(m.input(value=np.int64([3, 5])), cats_int64s=[3, 0], zeros=0, **ML)
    np.save("input_0.npy", m.feeds["x0"])
    assert "OneHotEncoder" in probe(m.save(y), "", "", ".", status=1)


def test_a_zip_map_gives_its_scores_and_string_labels_can_be_cut_off():
    m = Model()
    attributes = {"coefficients": [1.0, 0.0, 0.0, 2.0], "intercepts": [0.0, 1.0], "classlabels_strings": ["a", "b"]}
    label, scores = m.LinearClassifier(m.input(value=np.float32([[3, 4]])), outputs=2, **attributes, **ML)
    zipped = m.ZipMap(scores, classlabels_strings=["a", "b"], **ML)
    assert_matches(m, zipped, [np.float32([[3, 9]])])
    path = m.save([label, zipped])
    assert_refused(path, "integer labels", "only the scores with -o")
    assert f"output {zipped}" in probe(path, "", zipped)


def test_nan_may_be_a_key():
    m = Model()
    x = m.input(value=np.float32([1, np.nan, 2, 3]))
    y = m.LabelEncoder(x, keys_floats=[2.0, np.nan, 1.0], values_int64s=[5, 6, 7], domain="ai.onnx.ml")
    assert_matches(m, y, [np.array([7, 6, 5, -1])])
