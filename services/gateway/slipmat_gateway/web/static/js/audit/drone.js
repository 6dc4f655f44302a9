// A held chord, to play under a track. The right key blends with the music, and a wrong one grates.

const PITCH_CLASSES = "C D EF G A B";
const MIDDLE_C_HZ = 261.63;
const GAIN = 0.07;

/** @type {AudioContext | undefined} */
let context;
/** @type {OscillatorNode[]} */
let sounding = [];

/** @param {string | null} key A name such as "F# minor". Null ends the chord. */
export function holdChord(key) {
  for (const note of sounding) note.stop();
  sounding = [];
  if (!key) return;
  context ??= new AudioContext();
  const tonic = PITCH_CLASSES.indexOf(key[0]) + Number(key[1] === "#") - Number(key[1] === "b");
  const volume = new GainNode(context, { gain: GAIN });
  volume.connect(context.destination);
  for (const semitones of [-12, 0, key.endsWith("minor") ? 3 : 4, 7]) {
    const frequency = MIDDLE_C_HZ * 2 ** ((tonic + semitones) / 12);
    const note = new OscillatorNode(context, { type: "triangle", frequency });
    note.connect(volume);
    note.start();
    sounding.push(note);
  }
}
