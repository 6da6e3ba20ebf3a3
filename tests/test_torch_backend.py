import json

import pytest

from pmb_lsp.vectors.encoders import load_encoder
from pmb_lsp.vectors.model import RERANKER, Model
from pmb_lsp.vectors.reranker import CrossEncoder

pytestmark = pytest.mark.torch

VARIED_TEXT = [
    "ok",
    "Never use float for money; parse amounts with Decimal.",
    "NEVER EDIT A SHIPPED MIGRATION!!!",
    "to_cents",
    "def total(self, items):\n\treturn sum(i.price * i.qty for i in items)  # TODO: tax",
    "E   ModuleNotFoundError: No module named 'ledgerly.api'\n1 failed, 41 passed in 3.20s",
    "src/components/InvoiceTable.tsx:118",
    "SELECT id FROM invoices WHERE due_at < now() - interval '30 days';",
    "3.11 5432 2026-03-01 0x7fff",
    "Никогда не храните деньги в числах с плавающей запятой",
    "金额不要使用浮点数，请使用十进制类型。",
    "タイムスタンプは必ずUTCで保存してください",
    "لا تسجل عناوين البريد الإلكتروني للعملاء",
    "पैसे के लिए फ्लोट का उपयोग न करें",
    "Μην αποθηκεύετε ποτέ χρήματα ως δεκαδικούς κινητής υποδιαστολής",
    "ห้ามใช้ทศนิยมลอยตัวกับจำนวนเงิน",
    "Größere Änderungen müssen vorher geprüft werden",
    "¿Por qué falla la migración en producción?",
    "Ship it 🚀🎉 ＦＵＬＬ width ﬁ ligature",
    "  spaces \r\n\r\n and\u00a0breaks  ",
    "The retry loop must back off exponentially, or the tax service bans the address for an hour. " * 30,
]


def cosines_to_sentence_transformers(model):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(model.name, device="cpu").float()
    vectors, encode = reference.encode(VARIED_TEXT, normalize_embeddings=True), load_encoder(model)
    return {text: float(encode(text) @ vector) for text, vector in zip(VARIED_TEXT, vectors, strict=True)}


def test_the_default_back_end_gives_sentence_transformers_vectors(model):
    cosines = cosines_to_sentence_transformers(model)

    assert min(cosines.values()) >= 0.99, cosines


def test_so_it_does_for_an_xlm_r_in_bfloat16_that_pools_by_its_first_token(tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    folder = tmp_path / "model"
    SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").bfloat16().save(str(folder))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "xlm-roberta"}))
    pooling = {
        "word_embedding_dimension": 384,
        "pooling_mode_cls_token": True,
        "pooling_mode_mean_tokens": False,
    }
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    monkeypatch.setenv("PMB_LSP_CACHE", str(tmp_path / "cache"))
    model = Model(str(folder), "onnx")
    model.fetch()

    cosines = cosines_to_sentence_transformers(model)

    assert min(cosines.values()) >= 0.99, cosines


@pytest.mark.timeout(1200)
def test_switching_to_the_torch_back_end_rebuilds_the_vectors(semantic_project):
    project = semantic_project
    lesson = project.remember("Never use float for money")
    project.remember("Store every timestamp in UTC")
    pid = project.ask("warmup")["pid"]

    project.ask("config", "set", "model.backend", "torch")

    assert project.ask("warmup")["pid"] == pid
    assert project.ask("recall", "деньги и числа с плавающей запятой")["results"][0]["ulid"] == lesson
    assert [table.name[:5] for table in (project.store / "vectors").glob("*.lance")] == ["torch"]


def test_the_reranker_gives_sentence_transformers_scores():
    from sentence_transformers import CrossEncoder as Reference

    RERANKER.fetch()
    query, texts = "how should amounts of money be stored?", VARIED_TEXT[:8]

    reference = Reference(RERANKER.name, device="cpu").predict([(query, text) for text in texts])

    assert CrossEncoder(RERANKER.folder).scores(query, texts) == pytest.approx(reference.tolist(), abs=0.5)
