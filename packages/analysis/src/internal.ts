// The wording that the HTML report shares with the terminal's. Not public: it may change in any release.

export { formatMean, formatTotal, overviewFacts } from './text/overview';
export { latencyText, noWorkNotice, spreadText } from './text/report';
export { formatCount, formatReading, formatShare, plural } from './text/units';
export { wallTimeParts } from './text/wall-time';
