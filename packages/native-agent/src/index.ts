export { type Channel, type ChannelOptions, hasChannel, openChannel } from './channel';
