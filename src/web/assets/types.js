// The types of what the server sends. These are proto3 JSON, so a field that is zero or empty is left out,
// a duration is text such as "1.5s", and a time is RFC 3339.

/** @typedef {`SIDE_${"X" | "O" | "A" | "B" | "C" | "D" | "E" | "F"}`} Side */

/**
 * @typedef {object} GameKind
 * @property {boolean} [hidden]
 * @property {boolean} [simultaneous]
 * @property {boolean} [freeText]
 * @property {boolean} [ownOrder]
 */

/**
 * @typedef {object} TimeControl
 * @property {string} [moveTimeout]
 * @property {string} [initial]
 * @property {string} [increment]
 * @property {boolean} [unlimited]
 */

/** @typedef {{ cpuTime: string, peakMemoryBytes?: string }} Usage */

/**
 * @typedef {object} Seat
 * @property {string} name
 * @property {Side} side
 * @property {string} [bot]
 * @property {string} [clock]
 * @property {string} [stderrTail]
 * @property {{ ply?: number, start?: number }[]} [stderrTurns] Where each turn starts in `stderrTail`, in bytes.
 * @property {TimeControl} [timeControl]
 * @property {Usage} [usage]
 * @property {string} [botVersion]
 */

/**
 * @typedef {object} Board
 * @property {string[]} [rows]
 * @property {number} [xInHand]
 * @property {number} [oInHand]
 * @property {string[]} [labels] Each is "POINT=TEXT".
 * @property {string[]} [lines] Each is "FROM TO".
 * @property {{ x?: number, o?: number, more?: number[] }} [scores]
 * @property {Drawing} [drawing]
 */

/**
 * @typedef {object} Drawing
 * @property {string} [style]
 * @property {Piece[]} [pieces]
 * @property {Region[]} [regions]
 * @property {Panel[]} [panels]
 * @property {string} [text]
 * @property {string} [columns] The letters by which moves name the columns.
 */
/** @typedef {{ mark: string, side?: Side, shape?: string, glyph?: string, colour?: string }} Piece */
/** @typedef {{ points?: string[], side?: Side }} Region */
/** @typedef {{ title?: string, side?: Side, texts?: string[], cards?: string[], dice?: number[] }} Panel */

/** @typedef {{ centipawns?: number, mate?: number, depth?: number }} Evaluation */
/** @typedef {{ side: Side, notation?: string, thinkTime?: string, clock?: string, evaluation?: Evaluation }} Move */
/** @typedef {{ side: Side, text?: string, message: string }} Rejection */
/** @typedef {{ ply?: number, side: Side, deadline?: string }} TurnStarted */
/** @typedef {{ side: Side, reason: string, detail: string, message: string }} Departure */
/** @typedef {{ side: Side, rank: number, points?: number, forfeit?: string }} Place */

/**
 * @typedef {object} Outcome
 * @property {Side} [winner]
 * @property {boolean} [draw]
 * @property {string} reason
 * @property {string} message
 * @property {string} detail
 * @property {string[]} [winningLine]
 * @property {Place[]} [places]
 */

/**
 * @typedef {object} Game
 * @property {string} id
 * @property {string} rules
 * @property {string} state
 * @property {Seat} player1
 * @property {Seat} [player2]
 * @property {Seat[]} [morePlayers]
 * @property {GameKind} [kind]
 * @property {TimeControl} timeControl
 * @property {Board} board
 * @property {Move[]} [moves]
 * @property {TurnStarted} [currentTurn]
 * @property {TurnStarted[]} [moreTurns]
 * @property {Departure[]} [departures]
 * @property {number} [illegalMovesAllowed]
 * @property {Outcome} [outcome]
 * @property {Record<string, string>} [labels]
 * @property {string} [ladder]
 * @property {string} [challenger]
 */

/** @typedef {{ outcome: Outcome, player1: Seat, player2?: Seat, morePlayers?: Seat[] }} Finish */

/**
 * @typedef {object} GameEvent
 * @property {string} time
 * @property {{ game: Game }} [gameCreated]
 * @property {TurnStarted} [turnStarted]
 * @property {{ move: Move, board: Board }} [movePlayed]
 * @property {Rejection} [moveRejected]
 * @property {{ side: Side, notation?: string }} [moveSealed]
 * @property {Departure} [sideLeft]
 * @property {Finish} [gameFinished]
 */

/** @typedef {{ name: string, isAway: boolean }} AwaitedPlayer */

/**
 * @typedef {object} Hints
 * @property {number} ply The ply of the seat that asked, if it is to move.
 * @property {string[]} legalMoves
 * @property {{ movesAgain: string | null } | null} forcedPass Set if the seat can only pass.
 * @property {boolean} mayHaveToPassNext
 * @property {string | null} suggestion A random legal move, if moves are free text.
 * @property {Record<string, string[]> | null} points For each move, other points that play it in one click.
 * @property {{ ply: number, holding: string[] } | null} losingMove
 * @property {AwaitedPlayer[]} awaited
 */

/** @typedef {{ key: string, description: string, defaultValue?: string }} Parameter */

/**
 * @typedef {object} RulesInfo
 * @property {string} name
 * @property {string} [title]
 * @property {string} description
 * @property {string} exampleSpec
 * @property {Parameter[]} [parameters]
 * @property {number} minSides
 * @property {number} maxSides
 * @property {GameKind} [kind]
 * @property {{ side: Side, name?: string, colour?: string }[]} [sideStyles]
 * @property {string} [boardStyle]
 * @property {string} [boardColour]
 */

/**
 * How a game looks in every position. `lines` are the pairs of points that a compiled game's board joins.
 * @typedef {Pick<RulesInfo, "title" | "sideStyles" | "boardStyle" | "boardColour"> & { lines: string[][] }} Look
 */

/**
 * @typedef {object} Bot
 * @property {string} name
 * @property {string} kind
 * @property {boolean} [available]
 * @property {number} [capacity]
 * @property {number} [seatsHeld]
 * @property {string[]} [rules]
 * @property {string[]} [ladders]
 * @property {boolean} [acceptsChallenges]
 */

/**
 * @typedef {object} Standing
 * @property {number} rank
 * @property {string} agent
 * @property {number} [played]
 * @property {number} [wins]
 * @property {number} [draws]
 * @property {number} [losses]
 * @property {number} [forfeits]
 * @property {number} [points]
 * @property {number} [meanPoints]
 * @property {number} [meanPointsMargin]
 * @property {number} [elo]
 * @property {number} [eloMargin]
 * @property {string} [behindOn]
 * @property {boolean} [byLot]
 */

/** @typedef {{ agent: string, opponent: string, wins?: number, draws?: number, losses?: number }} Meeting */
/** @typedef {{ name: string, standings: Standing[], meetings?: Meeting[] }} Group */
/** @typedef {{ name: string, groups: Group[] }} Round */

/**
 * @typedef {object} Tournament
 * @property {string} id
 * @property {string} [name]
 * @property {string} state
 * @property {string} format
 * @property {string} rules
 * @property {TimeControl} timeControl
 * @property {string} createTime
 * @property {string} [message]
 * @property {string} [warning]
 * @property {string[]} [notices]
 * @property {number} [gamesPlayed]
 * @property {number} gamesTotal
 * @property {number} [playersPerGame]
 * @property {string} [scoring]
 * @property {Standing[]} [standings]
 * @property {Round[]} [rounds]
 * @property {{ agent: string, usage: Usage }[]} [usage]
 */

/** @typedef {{ tournament: Tournament, awaited: string[] }} TournamentRow */
/** @typedef {{ rows: TournamentRow[], next: string }} Tournaments */
/** @typedef {{ game: Game, awaited: AwaitedPlayer[] }} LiveGame */
/** @typedef {{ game: Game & { outcome: Outcome }, endTime: string }} Result */
/** @typedef {{ rows: Result[], hasMore: boolean, until: string }} Results */

/**
 * @typedef {object} Overview
 * @property {number} unfinished
 * @property {LiveGame[]} live
 * @property {Results} results
 * @property {Bot[]} bots
 * @property {Tournaments} tournaments
 * @property {NodeInfo[]} nodes
 */

/**
 * @typedef {object} NodeInfo
 * @property {string} id
 * @property {string} address
 * @property {string} version
 * @property {boolean} [isCoordinator]
 * @property {boolean} [isReady]
 * @property {number} [games]
 */

/**
 * @typedef {object} Session
 * @property {boolean} hasKeys
 * @property {string | null} role
 * @property {string | null} team
 * @property {boolean} mayRead
 * @property {boolean} mayStartGames
 * @property {{ port: number, hasTls: boolean } | null} grpc Where bots connect, unless that is the page's own address.
 * @property {string} time
 */

/**
 * @typedef {object} MatchPlayer
 * @property {string} name
 * @property {number} wins
 * @property {number} draws
 * @property {number} losses
 * @property {number | null} meanPoints
 * @property {number} moves
 * @property {number} meanMoveMs
 * @property {number} longestMoveMs
 * @property {number | null} cpuMs
 * @property {number | null} peakMemoryBytes
 * @property {Record<string, number>} lossesByCause
 * @property {Record<string, { game: number, message: string, stderrTail: string }>} firstForfeits
 */

/** @typedef {{ value: number | null, low: number | null, high: number | null }} Elo */
/** @typedef {{ model: string, lower: number, upper: number }} Sprt */
/** @typedef {{ games: number, elo: Elo, pointsDifference: Elo | null, llr: number | null }} MatchSample */

/**
 * @typedef {object} Figures
 * @property {number} games
 * @property {number} distinctGames
 * @property {number[]} pairs
 * @property {MatchPlayer} player1
 * @property {MatchPlayer} player2
 * @property {Sprt | null} sprt
 * @property {string | null} warning
 */

/**
 * @typedef {object} Match
 * @property {Tournament} tournament
 * @property {{ command: string | null, timeControl: TimeControl }[]} players
 * @property {Figures} figures
 * @property {string | null} elo
 * @property {string | null} pointsDifference
 * @property {string | null} sprt
 * @property {boolean} isRepetitive
 * @property {boolean} hasDud
 * @property {MatchSample[]} history
 */

/**
 * @typedef {object} Ladder
 * @property {string} name
 * @property {string} rules
 * @property {TimeControl} timeControl
 * @property {string} [gamesPlayed] A 64-bit number is text.
 * @property {number} [botsPresent]
 * @property {LadderStanding[]} [standings]
 * @property {boolean} [isPaused]
 * @property {string} [endTime]
 * @property {boolean} [hasEnded]
 * @property {boolean} [hasOpenings]
 * @property {string[]} [notices]
 * @property {number} [playersPerGame]
 * @property {string} [scoring]
 * @property {number} [lowestPoints]
 */

/**
 * @typedef {object} LadderStanding
 * @property {number} [rank]
 * @property {string} bot
 * @property {number} [rating]
 * @property {number} deviation
 * @property {number} [cautiousRating]
 * @property {number} [wins]
 * @property {number} [draws]
 * @property {number} [losses]
 * @property {boolean} [isPresent]
 * @property {string} [lastGameTime]
 * @property {boolean} [isDisqualified]
 * @property {number} [meanPoints]
 * @property {number} [meanPointsMargin]
 * @property {number} [cautiousPoints]
 * @property {boolean} [isProvisional]
 */

/** @typedef {{ wins?: number, draws?: number, losses?: number }} Tally */
/** @typedef {Tally & { opponent: string }} OpponentRecord */
/** @typedef {{ meanPoints?: number, meanPointsMargin?: number }} LadderMean */
/** @typedef {Tally & LadderMean & { version?: string, performance?: number, deviation: number }} VersionRecord */
/** @typedef {LadderMean & { games: number, time: string, rating?: number, deviation: number }} RatingPoint */
/** @typedef {{ reason?: string, losses: number }} LossCause */

/**
 * @typedef {object} LadderGame
 * @property {string} gameId
 * @property {string} xBot
 * @property {string} [oBot]
 * @property {string[]} [moreBots]
 * @property {Outcome} outcome
 * @property {string} endTime
 */

/**
 * @typedef {object} LadderBot
 * @property {LadderStanding} standing
 * @property {RatingPoint[]} [history]
 * @property {OpponentRecord[]} [opponents]
 * @property {LossCause[]} [lossCauses]
 * @property {LadderGame[]} [recentLosses]
 * @property {VersionRecord[]} [versions]
 * @property {number} [playersPerGame]
 * @property {string} [scoring]
 */

/**
 * @typedef {object} KeyInfo
 * @property {string} [name]
 * @property {string} role
 * @property {string[]} [bots]
 * @property {{ maxGames?: number, maxStreams?: number, maxCalls?: number }} [limits]
 * @property {boolean} [isConfigured]
 * @property {string} [issueTime]
 */

export {};
