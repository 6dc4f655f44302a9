// The types of the helpers in lib/dom.js and lib/draw.js.

type Child = Node | Memo | string | number | false | null | undefined | Child[];
type Memo = { key: string; signature: string; build: () => HTMLElement };
type Tone = "good" | "warn" | "bad" | "info" | "";
type Field = HTMLInputElement | HTMLTextAreaElement;

type Before<Text, Mark extends string> = Text extends `${infer Start}${Mark}${string}` ? Start : Text;
type LastPart<Selector> = Selector extends `${string} ${infer Rest}` ? LastPart<Rest> : Selector;
type TagIn<Selector> = Before<Before<Before<Before<LastPart<Selector>, ".">, "#">, "[">, ":">;

/** `input.wide` and `#form input[name=q]` are both an HTMLInputElement. */
type ElementFor<Selector> =
  TagIn<Selector> extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[TagIn<Selector>] : HTMLElement;

type EventOn<E, Type extends keyof HTMLElementEventMap> = HTMLElementEventMap[Type] & { currentTarget: E };
type Attributes<E = HTMLElement> = {
  [Type in keyof HTMLElementEventMap as `on${Type}`]?: ((event: EventOn<E, Type>) => unknown) | false | null;
} & Record<string, unknown>;
