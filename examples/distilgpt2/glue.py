from pydoc_data.topics import topics

LAYERS, ROWS = 6, 2000


def paragraphs():
    texts = {" ".join(text.split()) for topic in topics.values() for text in topic.split("\n\n")}
    return sorted(text for text in texts if len(text.split()) >= 12)[:ROWS]


def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained("distilbert/distilgpt2")


def model():
    from transformers import AutoModelForCausalLM

    gpt = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", n_layer=LAYERS, use_cache=False)
    gpt.get_input_embeddings().requires_grad_(False)
    return gpt


def train(loop):
    from privreg.training.huggingface import Trainer

    Trainer(loop, warmup_steps=5).train()
