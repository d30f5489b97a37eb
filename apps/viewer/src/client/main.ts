import type { ChartData } from '../page/chart-data';
import { byId } from './dom';
import { drawHistograms } from './histograms';
import { drawMemory } from './memory';
import { enableSearch, enableTables } from './tables';
import { enableThemes } from './theme';
import { TimeRange } from './time-range';
import { drawTimeline } from './timeline';

const data: ChartData = JSON.parse(byId('chart-data').textContent);
const range = new TimeRange(data);

enableThemes();
enableTables();
drawHistograms();
const highlight = data.timeline?.lanes.length ? drawTimeline(data, data.timeline, range) : undefined;
if (data.memory) drawMemory(data.memory, range);
enableSearch(highlight);
