/** A Mexican Train opponent, and a small game to play it in. README.md has the formats. */

import type { FullRules, Preset } from "./rule_types.js";

export type { FullRules, Preset };
/** A domino, as `"12-5"`. It is written high number first, and read either way round. */
export type Tile = string;
/** `"12-5@2"` lays the 12 against seat 2's train; also `"12-5@M"`, `"draw"` and `"pass"`. */
export type Move = string;
/** A seat's number as text, or `"M"` for the Mexican train. */
export type Train = string;
/** By train. A key is a seat's number or `M`. */
type ByTrain<T> = { [seat: number]: T; M?: T };
/** A list, or one line of text such as `"12-5 5-9"`. */
type Listed<T> = readonly T[] | string;
/** A tile as text, or as its two numbers. */
type AnyTile = Tile | readonly number[];
/** Options by name, which may start from a `preset`. The rest take their usual values. */
export type Rules = Partial<FullRules> & { preset?: Preset };
export type Level = "beginner" | "easy" | "medium" | "champion" | "master";
/** A seat and its move. The move may also be `"penalty"`, for a last tile that was not called. */
export type Event = [seat: number, move: Move];

/** What someone sees who walks up to the table. */
export interface Position {
  /** Options, or a preset's name. */
  rules?: Rules | Preset;
  /** The seat to move, which holds `hand`. */
  seat: number;
  /** The number on the double in the middle. */
  engine: number;
  hand: Tile[];
  /** Each train's tiles, outward from the engine. */
  trains: Record<Train, Tile[]>;
  /** By seat. */
  hand_sizes: number[];
  /** The seats whose trains have a marker. */
  markers?: number[];
  /** The trains that have an open double, oldest first. */
  open_doubles?: (Train | number)[];
  /** The numbers that a train can still take, if your game closes some of its branches. */
  open_ends?: Record<Train, number[]>;
  /** The opponent chooses among exactly these, and writes the joining number first. */
  legal_moves?: Move[];
  /** Whether the turn has just begun, a tile is owed after a double, or a first train is being laid. */
  phase?: "start" | "after_double" | "building";
  has_drawn?: boolean;
  /** The seats that have had their first turn. */
  had_turn?: number[];
  /** The number against which the Mexican train's first tile lies, if not the engine's. */
  mexican_start?: number;
  /** By seat, over the finished rounds. */
  totals?: number[];
  /** The rounds after this one. With `totals`, it is worked out from the engine if it can be. */
  rounds_left?: number;
}

/** The other forms in which a position's fields may be given. */
interface TypedFields {
  engine: number | AnyTile;
  hand: Listed<AnyTile>;
  /** Absent before the first move. */
  trains?: ByTrain<Listed<AnyTile>>;
  hand_sizes: Listed<number>;
  markers?: Listed<number> | number;
  open_doubles?: Listed<Train | number> | number;
  open_ends?: ByTrain<Listed<number> | number>;
  legal_moves?: Listed<Move>;
  had_turn?: Listed<number> | number;
  totals?: Listed<number>;
}

/** All that one seat knows, with the order of moves. */
export interface View {
  format: "mexitrain-view";
  version: number;
  rules: Rules;
  seat: number;
  /** From 0. */
  round: number;
  rounds_left: number;
  starter: number;
  first_seat: number;
  engine_draws: number;
  engine: number;
  /** Highest first. */
  hand: Tile[];
  /** The tiles that this seat has drawn in this round, in order. */
  drawn: Tile[];
  to_move: number;
  /** Empty unless this seat is to move. */
  legal_moves: Move[];
  open_ends: Record<Train, number[]>;
  /** Oldest first. */
  open_doubles: [train: Train, number: number][];
  markers: number[];
  hand_sizes: number[];
  boneyard_size: number;
  totals: number[];
  /** By seat, over earlier rounds that `round_scores` lacks. */
  earlier_totals: number[];
  /** As [round][seat]. */
  round_scores: number[][];
  history: Event[];
  past_rounds: Event[][];
}

/** The fields of a view that it cannot do without. */
type ShortView = Pick<View, "format" | "version" | "rules" | "seat" | "round" | "hand" | "history">;
/** A view or a position, as an object or as its JSON text. */
export type Seen =
  (ShortView & Partial<View>) | (Omit<Position, keyof TypedFields> & TypedFields) | string;

export interface Ranked {
  move: Move;
  /** At a temperature of 1. A search gives 1 to its own move. */
  probability: number;
  /** The margin that it loses in this round. If it is absent, `whyNoCosts` says why. */
  pips?: number;
  /** Half the width of the 95% interval of `pips`; 0 for the move that loses least. */
  pips_ci?: number;
}

/** It remembers no game, so one can play every seat of every table. */
export interface Opponent {
  /** Its move. */
  act(viewOrPosition: Seen): Move;
  /** Every legal move, in its order of preference. `pips` adds their costs, as master finds them. */
  rank(viewOrPosition: Seen, options?: { pips?: boolean }): Ranked[];
  /** The fact that a position lacks, if it is too thin to search and so has no costs; else null. */
  whyNoCosts(viewOrPosition: Seen): string | null;
}

/** A file's contents, or where to get them. A compiled module can stand for `engine.wasm`. */
export type Source = Uint8Array | ArrayBuffer | WebAssembly.Module | URL | string;

export interface OpponentOptions {
  /** At 0, the default, it plays its best move. The higher, the more its moves vary. */
  temperature?: number;
  /** Fixes a temperature's draws, which are otherwise random, and a search's samples. */
  seed?: number | bigint;
  /** By the file's name, such as `"engine.wasm"`. Any other is loaded from beside `index.js`. */
  files?: Record<string, Source> | ((name: string) => Source | undefined);
}

export interface Deal {
  hands: Tile[][];
  /** Draws come from the front. */
  boneyard: Tile[];
}

export interface GameOptions {
  rules?: Rules;
  /** Fixes every deal, as it does in Python. Random if absent. */
  seed?: number | bigint;
  /** In place of a seed: one for each round. */
  deals?: Deal[];
  /** Play this round alone; `starter` may then name who starts it. */
  onlyRound?: number;
  starter?: number;
}

/** The whole truth about a match. A round that has ended stays on the table until `nextRound`. */
export interface Game {
  /** Every option, with the usual values filled in. */
  readonly rules: FullRules;
  /** The seat to move. */
  readonly seat: number;
  /** From 0. */
  readonly round: number;
  /** The number on the double in the middle. */
  readonly engine: number;
  readonly roundOver: boolean;
  /** Whether the last round has ended. */
  readonly over: boolean;
  /** By seat, highest tile first. */
  readonly hands: Tile[][];
  /** The moves of each round begun so far. */
  readonly histories: Event[][];
  /** Of the finished rounds, as [round][seat]. */
  readonly roundScores: number[][];
  readonly totals: number[];
  /** Empty until the match is over. */
  readonly winners: number[];
  /** Empty once the round is over. */
  legalMoves(): Move[];
  /** Why the seat to move cannot make this move, or play this tile anywhere; null if it can. */
  whyNot(moveOrTile: Move | Tile): string | null;
  /** Make a move, or draw a `"penalty"`. An illegal one throws, and changes nothing. */
  play(move: Move): void;
  /** Deal the next round, once this one is over. */
  nextRound(): void;
  view(seat: number): View;
  /** The most valuable train that the seat's hand could lay, as plays on its own train. */
  bestTrain(seat: number): Move[];
  /** A new game that stands where this one stood after the first `moves` moves of `round`. */
  at(round: number, moves: number): Game;
  /** One line of a record file, which `mexitrain replay` opens. */
  record(players: string[], notes?: Record<string, unknown>): string;
}

export interface MatchRecord {
  /** It stands after the record's last move. */
  game: Game;
  players: string[];
  notes: Record<string, unknown>;
}

/** The compiled rules, features and network. Games and opponents may share one. */
export interface Engine {
  /** The opponent in the bytes of a `weights.bin`, or of a level's file. */
  opponent(weights: Uint8Array | ArrayBuffer, options?: OpponentOptions): Opponent;
  newGame(options?: GameOptions): Game;
  /** The records in a file's text, each replayed and checked as its turn comes. */
  readRecords(text: string): Generator<MatchRecord, void>;
}

/** A number has `low` and `high`; any other option has `choices`. */
export interface RuleOption {
  name: keyof FullRules;
  /** null if it depends on the players and the set. */
  default: number | string | boolean | null;
  choices?: (string | boolean)[];
  low?: number;
  high?: number;
}

/** Thrown for bad input. Its message names the cause in one line. */
export class InputError extends Error {}

/** How many tiles close a double under chickenfoot. */
export const CHICKENFOOT_TOES: number;
/** Weakest first. */
export const LEVELS: readonly Level[];
export const RULE_OPTIONS: readonly RuleOption[];
/** For each preset, the options that differ from the defaults. */
export const PRESETS: Readonly<Record<string, Rules>>;
/** Every option, checked, with the usual hand size and rounds filled in. */
export function readRules(options?: Rules): FullRules;
/** The usual hand for these players and this set, if there is one, and the largest possible. */
export function handSizes(
  numPlayers: number,
  highestDouble: number,
): { usual: number | null; largest: number };

/** A level, or else the agent that was exported. For a network of your own, see network.d.ts. */
export function loadOpponent(options?: OpponentOptions & { level?: Level }): Promise<Opponent>;
/** The engine in this folder, or in another source of an `engine.wasm`. */
export function loadEngine(wasm?: Source): Promise<Engine>;
