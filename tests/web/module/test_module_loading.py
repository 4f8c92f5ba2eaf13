"""The JavaScript module loads where games run, by the recipes in its README, and has true types."""

import contextlib
import json
import mimetypes
import re
import shutil
import subprocess

import pytest
from helpers import ROOT
from positions import EXAMPLE

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents.players.outside.server import describe_moves
from mexitrain_agents.web.module import LEVELS, SOURCES

POSITION = EXAMPLE | {"open_doubles": [], "rules": {"doubles": "no_cover"}}
FIRST_EXAMPLE, _, IMPORTED, SERVED, VITE_CONFIG, POLICY = re.findall(
    r"^```\w*\n(.*?)\n```", (SOURCES / "README.md").read_text("utf-8"), re.DOTALL | re.MULTILINE
)
IMPORT = 'import { loadOpponent } from "./opponent/index.js";\n'
PLAIN = f'{IMPORT}const opponent = await loadOpponent({{ level: "medium" }});'
RANK = f"opponent.rank({json.dumps(POSITION)}, {{ pips: true }})"
SEE_RECIPES = '; see "Loading" in the README.md of the exported folder'


@pytest.fixture(scope="module")
def ranking():
    moves = describe_moves(load_agent("medium"), mt.View.from_position(POSITION), pips=True)
    assert len(moves) > 1
    return [move | {"probability": pytest.approx(move["probability"])} for move in moves]


@pytest.fixture
def app(folder, tmp_path):
    """An app's folder, with the module in `opponent/`."""
    shutil.copytree(folder, tmp_path / "opponent")
    return tmp_path


@pytest.fixture
def run(node, app):
    """Runs Node in the app's folder, and gives all that it printed."""

    def run(*arguments):
        result = subprocess.run([node, *arguments], cwd=app, capture_output=True, encoding="utf-8")
        return result.stdout + result.stderr

    return run


def tool(path):
    path = ROOT / "tools/js/node_modules" / path
    return path if path.exists() else pytest.skip("`make lint-js` installs the JavaScript tools")


def reporting(code):
    """A script that runs `code`, and logs its opponent's ranking or its error, as JSON."""
    imports = "".join(re.findall(r"^import .*\n", code, re.MULTILINE))
    body = f"{code.replace(imports, '')}\nreturn {RANK};"
    report = ".catch((error) => error.message).then((x) => console.log(JSON.stringify(x)))"
    return f"{imports}(async () => {{ {body} }})(){report};"


def evaluate(run, script):
    return run("--input-type=module", "--eval", script)


def test_the_readmes_example_runs(run):
    move, *_ = lines = evaluate(run, FIRST_EXAMPLE).splitlines()
    assert move in ("9-4@0", "7-1@M") and "".join(lines).count("pips_ci") == 2


def test_a_level_loads_only_its_own_weights(run):
    script = f"""{IMPORT}
        for (const level of [undefined, ...(await import("./opponent/index.js")).LEVELS]) {{
          const asked = [];
          const opponent = await loadOpponent({{ level, files: (name) => void asked.push(name) }});
          opponent.act({json.dumps(POSITION)});
          asked.push("then");
          {RANK};
          {RANK};
          console.log(asked.join(" "));
        }}"""
    search = "master.bin champion.bin"
    assert evaluate(run, script).splitlines() == [
        *(f"engine.wasm {name}.bin then {search}" for name in ("weights", *LEVELS[:-1])),
        f"engine.wasm {search} then",
    ]


def test_it_loads_where_nothing_may_be_compiled_or_fetched(run, ranking):
    """As in Cloudflare Workers, which give a module and buffers for the recipe's imports."""
    setup = """
        import { readFileSync, renameSync } from "node:fs";
        import { loadEngine, loadOpponent } from "./opponent/index.js";
        const read = (name) => new Uint8Array(readFileSync(`opponent/${name}`)).buffer;
        const engine = new WebAssembly.Module(read("engine.wasm"));
        const files = { "engine.wasm": engine };
        for (const name of ["medium.bin", "master.bin", "champion.bin"]) files[name] = read(name);
        WebAssembly.compile = () => { throw new Error("disallowed by embedder"); };
        console.log(JSON.stringify(await loadOpponent().catch((error) => error.message)));
        renameSync("opponent", "gone");
        for (const opponent of [
          await loadOpponent({ level: "medium", files }),
          (await loadEngine(engine)).opponent(files["medium.bin"], { files }),
        ])"""
    printed = evaluate(run, f"{setup} console.log(JSON.stringify({RANK}));")
    assert list(map(json.loads, printed.splitlines())) == [
        f"cannot load engine.wasm (disallowed by embedder){SEE_RECIPES}",
        ranking,
        ranking,
    ]


@pytest.mark.parametrize("form", ["esm", "cjs"])
def test_it_loads_in_an_esbuild_bundle(run, app, ranking, form):
    def bundled(code):
        (app / "app.js").write_text(reporting(code))
        bundle = f"dist/app.{form[0].replace('e', 'm')}js"
        flags = "--bundle --loader:.wasm=binary --loader:.bin=binary --log-level=error"
        command = [tool(".bin/esbuild"), "app.js", f"--format={form}", f"--outfile={bundle}"]
        subprocess.run([*command, *flags.split(), "--target=es2022"], cwd=app, check=True)
        return json.loads(run(bundle))

    assert bundled(PLAIN).endswith(SEE_RECIPES)
    assert re.fullmatch(rf"cannot load master\.bin .*{SEE_RECIPES}", bundled(IMPORTED))
    code = IMPORTED.replace(
        "medium };", 'medium, "master.bin": master, "champion.bin": champion };'
    )
    more = "".join(f'import {name} from "./opponent/{name}.bin";\n' for name in LEVELS[-2:])
    assert bundled(more + code) == ranking


def logged(context, url):
    """The first JSON that the page logs."""
    page = context.new_page()
    with page.expect_console_message(lambda message: message.text[:2] in ("[{", '"c')) as logged:
        page.goto(url)
    return json.loads(logged.value.text)


PAGE = '<script type="module" src="/app.js"></script>'


@pytest.fixture
def in_a_page(browser, app):
    """Runs a script in a page whose policy is `security`. Nothing is sent anywhere."""

    def in_a_page(script, security=POLICY):
        def serve(route):
            path = app / (route.request.url.removeprefix("http://localhost/") or "index.html")
            headers = {
                "Content-Security-Policy": security,
                "Content-Type": mimetypes.guess_type(path)[0] or "",
            }
            found = {"body": path.read_bytes()} if path.exists() else {"status": 404}
            route.fulfill(headers=headers, **found)

        (app / "index.html").write_text(PAGE)
        (app / "app.js").write_text(script)
        with contextlib.closing(browser.new_context(offline=True)) as context:
            context.route("**/*", serve)
            return logged(context, "http://localhost/")

    return in_a_page


@pytest.mark.slow
def test_it_loads_under_a_strict_content_security_policy(in_a_page, ranking):
    assert in_a_page(reporting(PLAIN)) == ranking
    refusal = in_a_page(reporting(PLAIN), POLICY.replace(" 'wasm-unsafe-eval'", ""))
    assert "Content Security" in refusal and refusal.endswith(SEE_RECIPES)


@pytest.mark.slow
def test_it_loads_in_a_worker(in_a_page, app, ranking):
    (app / "worker.js").write_text(reporting(PLAIN).replace("console.log", "postMessage"))
    worker = 'new Worker("/worker.js", { type: "module" }).onmessage = (e) => console.log(e.data)'
    assert in_a_page(worker) == ranking


@pytest.mark.slow
def test_it_loads_from_where_an_app_serves_the_files(in_a_page, app, ranking):
    shutil.copytree(app / "opponent", app / "code", ignore=shutil.ignore_patterns("*.bin"))
    plain, served = (reporting(c).replace("./opponent", "./code") for c in (PLAIN, IMPORT + SERVED))
    missing = "cannot load medium.bin (http://localhost/code/medium.bin answered 404)"
    assert in_a_page(plain) == missing + SEE_RECIPES
    assert in_a_page(served) == ranking


@pytest.mark.slow
@pytest.mark.parametrize("config", ["export default {};", VITE_CONFIG], ids=["plain", "recipe"])
def test_it_loads_in_vites_dev_server_from_a_packed_copy(node, browser, app, ranking, config):
    """With Vite 7, which needs the recipe."""
    (app / "package.json").write_text('{"type": "module"}')
    packed = f"./mexitrain-opponent-{mt.__version__}.tgz"
    for command in ("pack ./opponent", f"install {packed} --no-audit"):
        subprocess.run(["npm", *command.split(), "--offline", "--silent"], cwd=app, check=True)
    shutil.rmtree(app / "opponent")
    (app / "index.html").write_text(PAGE)
    (app / "app.js").write_text(
        reporting(PLAIN).replace("./opponent/index.js", "mexitrain-opponent")
    )
    (app / "vite.config.js").write_text(config)
    start = f"""
        const vite = await import({json.dumps(tool("vite/dist/node/index.js").as_uri())});
        const options = {{ logLevel: "error", server: {{ host: "127.0.0.1", port: 0 }} }};
        console.log((await (await vite.createServer(options)).listen()).resolvedUrls.local[0]);"""
    command = [node, "--input-type=module", "--eval", start]
    with (
        subprocess.Popen(command, cwd=app, stdout=subprocess.PIPE, text=True) as server,
        contextlib.closing(browser.new_context()) as context,
    ):
        try:
            answer = logged(context, server.stdout.readline().strip())
        finally:
            server.kill()
    assert answer == ranking if config == VITE_CONFIG else answer.endswith(SEE_RECIPES)


TYPED = """
import { type Level, LEVELS, loadEngine, loadOpponent, type Position } from "./opponent/index.js";

const position: Position = POSITION;
const opponent = await loadOpponent({ level: LEVELS[0], temperature: 2, seed: 1n });
const pips: number | undefined = opponent.rank(position, { pips: true })[0].pips;
const engine = await loadEngine(new WebAssembly.Module(new Uint8Array()));
const game = engine.newGame({ rules: { preset: "strict", go_out_on_double: true } });
const seats: number = game.rules.num_players;
game.play(opponent.act(game.view(game.seat)));
opponent.act({ ...position, rules: "fast" });
opponent.act(JSON.stringify(position));
opponent.act({ seat: 0, engine: "12-12", hand: [[12, 6]], hand_sizes: "1 9", markers: 1 });
position.hand.push("6-6");
const levels: Level[] = EVERY_LEVEL;
"""
MISTYPED = [
    "opponent.act({})",
    "opponent.act({ seat: 0, hand: [] })",
    "opponent.act({ ...position, marker: [1] })",
    'opponent.act({ ...position, rules: { dubles: "cover" } })',
    'opponent.act({ ...position, rules: { doubles: "covr" } })',
    'opponent.act({ ...position, rules: "stict" })',
    'opponent.act({ ...position, trains: { mine: ["12-5"] } })',
    'engine.newGame({ rules: { go_out_on_double: "no" } })',
    'loadOpponent({ level: "hard" })',
]


@pytest.mark.slow
def test_strict_typescript_takes_what_is_right_and_nothing_else(run, app):
    code = TYPED.replace("POSITION", json.dumps(POSITION)).replace(
        "EVERY_LEVEL", json.dumps(LEVELS)
    )
    (app / "app.mts").write_text(code + "".join(f"// @ts-expect-error\n{x};\n" for x in MISTYPED))
    flags = "--strict --noEmit --target es2022 --module nodenext"
    assert run(tool("typescript/bin/tsc"), *flags.split(), "app.mts") == ""
