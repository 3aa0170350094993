"""The model card of an export."""

from collections.abc import Mapping
from pathlib import Path

from nadia_jax.config import Config
from nadia_jax.systems import cards
from nadia_jax.systems.nadia.export import SEPARATOR

_CARD = """\
---
language: en
library_name: transformers
{base_model}tags: [paraphrasing, nadia_jax]
---

# A NADIA paraphraser

BART, trained as nadia_jax's `{system}` through its `{stage}` stage.
It reads {reads}, {plans}and writes a paraphrase.
An output can change the meaning: read those that matter.

## Use

{use}
With transformers alone, write the source as here, with a space before the sentence. Nothing then
repairs, checks or ranks the output. The sentence must be in the corpus's style.

```python
import transformers

tokenizer = transformers.AutoTokenizer.from_pretrained(FOLDER)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(FOLDER)
source = {source!r}
ids = model.generate(**tokenizer(source, return_tensors="pt"))[0]
print(tokenizer.decode(ids, skip_special_tokens=True).rpartition("{separator}")[2].strip())
```

## Training data

`{data}`{parsed}. The terms of that data may bind this model too.

{scores}"""


def text(settings: Config, stage: str, step: int, scores: Mapping[str, float], source: str) -> str:
    """`source` is all that the model reads for `cards.EXAMPLE`, as the tokenizer spells it."""
    model, base = settings.model, settings.model.name
    parser = Path(settings.syntax.parser).name.replace("`", "'")
    on_hub = base and not Path(base).expanduser().exists()
    return _CARD.format(
        base_model=f"base_model: {base}\n" if on_hub else "",
        system=settings.system,
        stage=stage,
        reads="a code for diversity, then " * bool(model.codes)
        + ("a sentence with its syntax tree" if model.source_depth else "a sentence"),
        plans="plans a new tree, " if model.plan_depth else "",
        use=cards.USE,
        source=source,
        separator=SEPARATOR,
        data=cards.data(settings),
        parsed=f", parsed by `{parser}`" if model.has_trees else "",
        scores=cards.scores(step, scores),
    )
