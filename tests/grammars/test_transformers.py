"""Transformers as teachers: padding, masks, a table of positions, and Hugging Face's classes."""

import pytest
from machines import strings

import rulescope as rs

torch = pytest.importorskip("torch")
TEXTS = strings("ab", 7)[1:]
HAS_B = ["b" in text for text in TEXTS]


class Pooled(torch.nn.Module):
    """Accepts the strings that hold a b. Its positions come first, and 0 is its padding."""

    def __init__(self, positions=14):
        super().__init__()
        self.places = torch.nn.Embedding.from_pretrained(torch.zeros(positions, 1))
        rows = torch.tensor([[-500.0], [0.0], [1000.0]])
        self.symbols = torch.nn.Embedding.from_pretrained(rows, padding_idx=0)

    def pooled(self, tokens, is_real):
        assert (tokens > 0).all()
        values = self.symbols(tokens)[..., 0] + self.places(torch.arange(tokens.shape[1]))[:, 0]
        return (values * is_real).sum(1) / is_real.sum(1) - 1


class Unmasked(Pooled):
    def forward(self, tokens):
        return self.pooled(tokens, tokens != 0)


class MarksSymbols(Pooled):
    def forward(self, tokens, mask):
        return self.pooled(tokens, mask)


class MarksPadding(Pooled):
    def forward(self, tokens, mask):
        return self.pooled(tokens, 1 - mask)


class NamesItsMaskSource(Pooled):
    def forward(self, tokens, src_mask):
        return self.pooled(tokens, src_mask)


class LikePyTorch(Pooled):
    def forward(self, tokens, src_mask=None, src_key_padding_mask=None):
        assert src_mask is None
        return {"logits": self.pooled(tokens, ~src_key_padding_mask)}


@pytest.mark.parametrize(
    "kind", [Unmasked, MarksSymbols, MarksPadding, NamesItsMaskSource, LikePyTorch]
)
@pytest.mark.parametrize("alphabet", ["ab", "a=1,b=2"])
def test_a_module_is_asked_only_about_its_symbols_and_within_its_length(kind, alphabet):
    learned = rs.learn_grammar(kind(positions=9), alphabet=alphabet)
    assert rs.accepts(learned.machine, *TEXTS) == HAS_B
    assert [row.length for row in learned.agreement.by_length] == list(range(1, 10))
    assert "It takes 9 symbols" in " ".join(learned.notes)


def exported(module, folder, **others):
    inputs = {"tokens": torch.ones((1, 3), dtype=torch.long), **others}
    axes = {name: dict(enumerate(["batch", "length"][: x.ndim])) for name, x in inputs.items()}
    options = {"input_names": list(inputs), "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(module, tuple(inputs.values()), path := folder / "network.onnx", **options)
    return path


@pytest.mark.filterwarnings("ignore")
def test_onnx_gets_lengths_and_positions_and_no_guess_for_anything_else(tmp_path):
    class EndsInB(Pooled):
        def forward(self, tokens, lengths, positions):
            return self.pooled(tokens, positions == lengths[:, None] - 1)

    length, positions = torch.tensor([3]), torch.arange(3)[None]
    path = exported(EndsInB(), tmp_path, lengths=length, position_ids=positions)
    learned = rs.learn_grammar(path, alphabet="a=1,b=2", scores="logit")
    assert rs.accepts(learned.machine, *TEXTS) == [text.endswith("b") for text in TEXTS]
    with pytest.raises(rs.OptionError, match="say which are meant"):
        rs.learn_grammar(path, alphabet="ab")  # ONNX keeps no padding_idx
    path = exported(EndsInB(), tmp_path, n=length, position_ids=positions)
    with pytest.raises(rs.ModelError, match="what the input n takes"):
        rs.learn_grammar(path, alphabet="a=1,b=2")


@pytest.mark.parametrize("kind", [MarksSymbols, MarksPadding])
@pytest.mark.filterwarnings("ignore")
def test_a_mask_in_onnx_is_read_too(kind, tmp_path):
    path = exported(kind(positions=9), tmp_path, mask=torch.ones((1, 3), dtype=torch.long))
    learned = rs.learn_grammar(path, alphabet="a=1,b=2")
    assert rs.accepts(learned.machine, *TEXTS) == HAS_B
    assert learned.agreement.by_length[-1].length == 9


def test_what_cannot_be_read_from_the_module_is_asked():
    class AddsItsMask(Pooled):
        def forward(self, tokens, mask):
            return self.pooled(tokens, tokens != 0) + mask.sum(1)

    with pytest.raises(rs.ModelError, match="nothing shows whether mask marks"):
        rs.learn_grammar(AddsItsMask(), alphabet="ab")
    with pytest.raises(rs.OptionError, match="has 3 symbols and the alphabet 1"):
        rs.learn_grammar(Unmasked(), alphabet="a")
    with pytest.raises(rs.OptionError, match="passes the 14 symbols"):
        rs.learn_grammar(Unmasked(), alphabet="ab", max_length=20)
    with pytest.raises(rs.DataError, match="passes the 14 symbols"):
        rs.learn_grammar(Unmasked(), alphabet="ab", known={"b" * 15: True})


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """Return a folder with a tiny BERT that has learned "holds a b", from symbols with spaces."""
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("bert")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b"]
    tokenizer = transformers.BertTokenizer({token: at for at, token in enumerate(vocabulary)})
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 9}
    config = transformers.BertConfig(
        vocab_size=7, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    model = transformers.BertForSequenceClassification(config).eval()
    texts = [*TEXTS, *["a" * length for length in range(1, 8)] * 20]
    batch = tokenizer([" ".join(text) for text in texts], padding=True, return_tensors="pt")
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(80):
        optimizer.zero_grad()
        model(**batch, labels=torch.tensor([int("b" in text) for text in texts])).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, model, tokenizer


def test_a_hugging_face_classifier_is_asked_through_its_tokenizer(bert, cli):
    folder, model, tokenizer = bert
    pipeline = pytest.importorskip("transformers").pipeline
    results = [
        rs.learn_grammar(model, tokenizer=tokenizer),
        rs.learn_grammar(pipeline("text-classification", model=model, tokenizer=tokenizer)),
        rs.learn_grammar(folder, alphabet="ab"),
    ]
    for learned in results:
        assert rs.accepts(learned.machine, *map(" ".join, TEXTS)) == HAS_B
        assert learned.agreement.by_length[-1].length == 7
    assert "such as 'a b a'" in cli("grammar", "learn", folder).out


def test_a_module_with_a_tokenizer_is_read_by_how_it_ends(bert):
    class Probability(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner, self.config = bert[1], bert[1].config

        def forward(self, **batch):
            return self.inner(**batch).logits.softmax(1)[:, 1]

    learned = rs.learn_grammar(Probability(), tokenizer=bert[2])
    assert rs.accepts(learned.machine, *map(" ".join, TEXTS)) == HAS_B


def test_a_hugging_face_model_that_cannot_be_asked_is_named(bert, tmp_path):
    _, model, tokenizer = bert
    with pytest.raises(rs.OptionError, match="needs its tokenizer"):
        rs.learn_grammar(model, alphabet="ab")
    with pytest.raises(rs.OptionError, match="the tokenizer does not know 'c'"):
        rs.learn_grammar(model, tokenizer=tokenizer, alphabet="abc")
    model.save_pretrained(tmp_path)
    with pytest.raises(rs.ModelError, match="tokenizer"):
        rs.learn_grammar(tmp_path)
    model.bert.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(rs.ModelError, match="no trained classifier"):
        rs.learn_grammar(tmp_path)
