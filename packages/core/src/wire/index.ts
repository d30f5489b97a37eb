export { createForwarder } from './forwarder';
export { Receiver, type ReceiverOptions } from './receiver';
