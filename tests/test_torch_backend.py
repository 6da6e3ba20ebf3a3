import pytest

from pmb_lsp.vectors.encoders import load_encoder
from pmb_lsp.vectors.model import RERANKER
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
    "Größere Änderungen müssen vorher geprüft werden",
    "¿Por qué falla la migración en producción?",
    "Ship it 🚀🎉 ＦＵＬＬ width ﬁ ligature",
    "  spaces \r\n\r\n and\u00a0breaks  ",
    "The retry loop must back off exponentially, or the tax service bans the address for an hour. " * 30,
]


def test_the_default_back_end_gives_sentence_transformers_vectors(model):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(model.name, device="cpu").encode(VARIED_TEXT, normalize_embeddings=True)
    encode = load_encoder(model)

    cosines = {
        text: float(encode(text) @ vector) for text, vector in zip(VARIED_TEXT, reference, strict=True)
    }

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
