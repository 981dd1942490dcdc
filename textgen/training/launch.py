"""Setting a network's run going: its plan, its tokens and its first weights."""

import math
import secrets
from dataclasses import replace
from pathlib import Path

from threadpoolctl import ThreadpoolController

from textgen.choices import DeviceName
from textgen.corpus.split import Corpus
from textgen.models.saved import SavedModel
from textgen.training.checkpoint import Job, Run
from textgen.training.dataset import Dataset, encode_dataset
from textgen.training.devices import Device, check_memory, choose_device, explain_out_of_memory
from textgen.training.finetune import novelty
from textgen.training.initial import random_weights, transfer_weights
from textgen.training.loop import Trainer, held_out_sample
from textgen.training.plan import Plan, Workload, plan_finetuning, plan_training
from textgen.training.request import Request, Site
from textgen.training.scored_loss import bits_per_char
from textgen.training.vectors import embed_vectors, read_vectors
from textgen.training.vocabulary import Vocabulary

# A timed run on a fast machine may read this many times the tokens that its plan expects.
_HEADROOM = 3


def launch(request: Request, corpus: Corpus, vocabulary: Vocabulary, site: Site) -> SavedModel:
    options, device = request.options, choose_device(request.options.device)
    planned = plan_training(
        options, vocabulary.work, device.machine(site.team.size), _seed(request)
    )
    tokenizer, config, plan = site.team.leaders((vocabulary.tokenizer, *planned))
    check_memory(config, plan, device)
    job = _job(request, corpus, vocabulary.work, plan)
    history = request.new_history(corpus.characters)
    model = SavedModel(config=config, tokenizer=tokenizer, weights={}, history=history)
    dataset = _announce_and_encode(model, job, corpus, device, site)
    model.weights.update(random_weights(config, dataset.counts, plan.seed, tied=plan.tied))
    if options.vectors is not None:
        vectors = read_vectors(options.vectors, tokenizer, site.observer)
        embed_vectors(model.weights["embedding.weight"], vectors)
    return _train(Run(job=job, best=model), dataset, corpus, device, site)


def launch_from(
    base: SavedModel,
    name: str,
    request: Request,
    corpus: Corpus,
    vocabulary: Vocabulary,
    site: Site,
) -> SavedModel:
    device, tokenizer = choose_device(request.options.device), vocabulary.tokenizer
    config = replace(base.config, mode=request.mode, vocab=len(tokenizer))
    machine = device.machine(site.team.size)
    newness = novelty(base, corpus, request.mode)
    plan = site.team.leaders(
        plan_finetuning(
            request.options,
            config,
            vocabulary.work,
            machine,
            _seed(request),
            newness,
            base.is_tied,
        )
    )
    check_memory(config, plan, device)
    job = _job(request, corpus, vocabulary.work, plan)
    history = replace(request.new_history(corpus.characters), base=name)
    model = SavedModel(config=config, tokenizer=tokenizer, weights={}, history=history)
    dataset = _announce_and_encode(model, job, corpus, device, site)
    held_out = held_out_sample(corpus.held_out, job, plan.final_tokens)
    history.base_valid_bits_per_char = bits_per_char(base, held_out, request.mode)
    source = request.options.vectors
    vectors = {} if source is None else read_vectors(source, tokenizer, site.observer)
    model.weights.update(transfer_weights(base, model, dataset.counts, vectors, plan.seed))
    return _train(Run(job=job, best=model), dataset, corpus, device, site)


def go_on(run: Run, corpus: Corpus, device_name: DeviceName, site: Site) -> SavedModel:
    device = choose_device(device_name)
    check_memory(run.best.config, run.job.plan, device)
    dataset = _announce_and_encode(run.best, run.job, corpus, device, site)
    return _train(run, dataset, corpus, device, site)


def _seed(request: Request) -> int:
    return secrets.randbits(31) if request.options.seed is None else request.options.seed


def _job(request: Request, corpus: Corpus, work: Workload, plan: Plan) -> Job:
    reach = plan.epochs * work.bytes * (_HEADROOM if plan.seconds else 1.1)
    return Job(
        sources=[_from_anywhere(source) for source in request.sources],
        valid=request.valid and _from_anywhere(request.valid),
        reading=request.reading,
        fingerprint=corpus.fingerprint,
        byte_limit=min(work.bytes, max(4_000_000, math.ceil(reach))),
        tokens_per_char=work.tokens_per_char,
        plan=plan,
    )


def _from_anywhere(source: str) -> str:
    return str(Path(source).absolute()) if source != "-" and Path(source).exists() else source


def _announce_and_encode(
    model: SavedModel, job: Job, corpus: Corpus, device: Device, site: Site
) -> Dataset:
    model.history.device = str(device)
    site.observer.planned(model, job.plan)
    texts = corpus.texts(job.byte_limit)
    return encode_dataset(texts, model.tokenizer, model.config.mode, site.observer, job.byte_limit)


def _train(run: Run, dataset: Dataset, corpus: Corpus, device: Device, site: Site) -> SavedModel:
    site.observer.held_out(corpus.held_out)
    # NumPy's own threads would spin on the cores that torch needs.
    with (
        explain_out_of_memory(),
        ThreadpoolController().select(internal_api="openblas").limit(limits=1),
    ):
        return Trainer(run, dataset, corpus.held_out, device, site).train()
