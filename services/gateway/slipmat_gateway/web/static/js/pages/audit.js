// /library/audit

import { mountComparison, question } from "../audit/comparison.js";
import { session } from "../deck/session.js";
import { transport } from "../deck/transport.js";
import { allItems, api, Problem } from "../lib/api.js";
import { holdKeys } from "../lib/commands.js";
import { ask } from "../lib/dialog.js";
import { badge, button, field, h, options } from "../lib/dom.js";
import { draw } from "../lib/draw.js";
import { count, sentence } from "../lib/format.js";
import { empty, failure, loading } from "../lib/states.js";
import { complete } from "../lib/undo.js";
import { write } from "../lib/writes.js";
import { titleOf } from "../tracks/parts.js";

const ROWS = 100;

/** @param {Page} page */
export async function mount(page) {
  const [list, kind] = [page.$("#disagreements"), page.$("select[name=kind]")];
  const query = () => ({ q: kind.value && `audit:${kind.value}` });
  const onDeck = () => (session.isOpen ? session.track.id : null);
  /** @type {Api["AuditItem"][]} */
  let items = [];
  let latest = new AbortController();
  /** One that returns to the list has been undone, and is asked about again. @type {Set<string>} */
  const settled = new Set();

  /** @param {Api["AuditItem"]} item */
  const row = ({ track, crates, differences }) =>
    h(
      "li",
      { key: track.id, "aria-current": track.id === onDeck() && "true" },
      button(
        h("span.clip", { dir: "auto" }, [track.artist, titleOf(track)].filter(Boolean).join(" – ")),
        () => holdKeys(() => open(track.id)),
        "quiet",
      ),
      h("span.grow.clip.muted", { dir: "auto" }, crates.join(", ")),
      differences.map(({ kind, what }) => badge(kind === "octave" ? "Half or double" : sentence(kind), "warn", what)),
    );

  function show() {
    page.$("#comparison").hidden = !question();
    if (!question()) transport.pause();
    const hint = "Imported tempos, grids and keys are checked as each track is analysed.";
    draw(list, items.length ? h("ul.lines", {}, items.map(row)) : empty("No disagreements", hint));
  }

  /** @param {string} id */
  async function open(id) {
    const wasPlaying = transport.playing;
    await session.open(id, page.signal);
    page.setQuery({ track: id }, { replace: true });
    show();
    if (page.signal.aborted) return;
    page.$("#comparison").scrollIntoView({ block: "nearest" });
    if (wasPlaying && question()) transport.play();
  }

  /** Loads the list. If the track on the deck has been settled, the one that followed it takes its place. */
  async function load() {
    // An overtaken load ends at once. Otherwise it would hold the keys after a later one has shown the next question.
    latest.abort();
    latest = new AbortController();
    const { signal } = latest;
    const answer = await api.list("/api/audit", { ...query(), limit: ROWS }, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
    if (!answer || signal.aborted || page.signal.aborted) return;
    const place = items.findIndex(({ track }) => track.id === onDeck());
    items = answer.items;
    const rest = answer.total > items.length ? `, of which the first ${items.length} are listed` : "";
    draw(page.$("#total"), answer.total > 0 && count(answer.total, "track") + rest);
    page.$("button#keep-all").disabled = !answer.total;
    const undone = items.find(({ track }) => settled.delete(track.id));
    const next = undone ?? items[place] ?? items[0];
    if (next && (undone || !question())) await open(next.track.id);
    else show();
  }

  /** @param {string} key */
  async function keep(key) {
    const { id, revision } = session.track;
    const [side, part] = /** @type {const} */ ([
      key === "1" ? "theirs" : "ours",
      question()?.kind === "key" ? "key" : "grid",
    ]);
    const notice = `Kept the ${side === "ours" ? "analysed" : "imported"} ${part} of “${titleOf(session.track)}”.`;
    const saving = write.post(`/api/tracks/${id}/audit`, { keep: side, part, expected_revision: revision }, { notice });
    try {
      await session.save(() => ({}), saving);
    } catch (error) {
      if (error instanceof Problem && error.reason === "stale_revision") await session.reload().then(load);
      throw error;
    }
    if (!question()) settled.add(id);
    const loaded = load();
    if (!question()) await loaded; // A second question about this track is ready at once.
  }

  function skip() {
    const place = items.findIndex(({ track }) => track.id === onDeck());
    return open(items[(place + 1) % items.length].track.id);
  }

  function keepAll() {
    const part = !kind.value ? "both" : kind.value === "key" ? "key" : "grid";
    const sides = options([
      ["theirs", "What was imported"],
      ["ours", "Slipmat's analysis"],
    ]);
    return ask({
      title: "Settle them all",
      body: field("Keep", h("select", { name: "keep" }, sides)),
      load: async () => (await allItems("/api/audit", query())).map(({ track }) => track.id),
      view: ({ shown }) => ({
        action: `Settle ${count(shown.length, "track")}`,
        blocked: !shown.length,
        body: h("p.muted", {}, "No cue moves, and one Undo takes it all back."),
      }),
      async submit({ keep }, { shown }) {
        const accepted = await write.post("/api/audit", {
          track_ids: shown,
          keep: keep === "ours" ? keep : "theirs",
          part,
        });
        await complete(accepted, (/** @type {{ changed: number }} */ { changed }) => ({
          text: `Settled ${count(changed, "track")}.`,
          undoable: changed > 0,
        }));
      },
    });
  }

  async function start() {
    draw(list, loading());
    // A track that has gone since it was linked to gives way to the first of the list.
    if (page.query.track) await session.open(page.query.track, page.signal).catch(() => {});
    await load().catch((error) => page.signal.aborted || draw(list, failure(error, start)));
  }

  session.close();
  mountComparison(page);
  kind.value = page.query.kind ?? "";
  kind.addEventListener("change", () => {
    page.setQuery({ kind: kind.value, track: "" }, { replace: true });
    session.close();
    kind.blur(); // The keys are for the tracks again.
    return holdKeys(load);
  });
  page.commands({
    keep: {
      keys: ["1", "2"],
      label: "Keep the import, or the analysis",
      once: true,
      needsSight: true,
      when: question,
      run: (key) => holdKeys(() => keep(key)),
    },
    skip: { keys: ["N"], label: "Skip to the next track", when: () => items.length, run: () => holdKeys(skip) },
    keepAll: { run: keepAll },
  });
  page.onChange(() => session.reload().then(load));
  await start();
}
