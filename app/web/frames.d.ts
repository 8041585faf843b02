// What the server sends. The Go side is in feed.go, overview.go, audit.go, requests.go and nodes.go.

interface Hello {
  agents: AgentInfo[];
  views: { name: string; label: string }[];
}

interface AgentInfo {
  name: string;
  label: string;
}

interface Frame {
  mode: string;
  otherModes?: Record<string, number>;
  links?: { label: string; local?: boolean; state: string; detail?: string }[];
  chats?: Chat[];
  limits: Limits;
  open?: string[];
  requests?: OpenRequest[];
  chat: string;
  shown?: ShownChat;
  sessions?: Session[];
  unlisted?: number;
  revision?: number;
  fresh?: boolean;
  order?: string[];
  turns?: Turn[];
}

interface Limits {
  count: number;
  file: number;
  total: number;
}

interface Chat {
  key: string;
  agent: string;
  title: string;
  state: string;
  project?: string;
}

interface ShownChat {
  mode: string;
  project?: string;
  untrusted?: boolean;
  noSandbox?: string;
  unasked?: string;
}

interface Session {
  id: string;
  changes?: string;
  key?: string;
  terminal?: boolean;
  closed?: boolean;
  title?: string;
  agent: string;
  place: string;
  project?: string;
  untrusted?: boolean;
  mode?: string;
  state: string;
  doing?: string;
  request?: string;
  queued?: number;
  active: string;
}

interface Decision {
  time: string;
  what: string;
  subject?: string;
  project?: string;
  warning?: string;
  verdict: string;
  allowed: boolean;
  by?: string;
}

interface Command {
  command: string;
  usage: string;
  about: string;
}

interface Span {
  class?: string;
  text: string;
}

interface DiffLine {
  kind?: "added" | "removed" | "hunk";
  spans: Span[];
}

/** The default export of a view's module. It fills the element, for the subject that the address gives as "of", and may return a function that gets each frame. */
type OpenView = (root: HTMLElement, subject: string) => Promise<((frame: Frame) => void) | void> | ((frame: Frame) => void) | void;

interface Turn {
  id: string;
  time: string;
  prompt?: string;
  attachments?: string[];
  state: "waiting" | "working" | "completed" | "error" | "cancelled";
  news?: string;
  parts?: Part[];
  links?: FileLink[];
}

interface FileLink {
  relative?: string;
  name: string;
  path: string;
  command: string;
}

interface Part {
  index: number;
  kind: "text" | "thinking" | "tool" | "notice" | "request" | "choices" | "file" | "aside";
  id?: string;
  title?: string;
  input?: string;
  text?: string;
  state?: string;
  size?: number;
  choices?: { label: string; command: string; current?: boolean }[];
  keep?: number;
  blocks?: MarkdownNode[];
}

interface MarkdownNode {
  tag?: keyof HTMLElementTagNameMap;
  text?: string;
  value?: string;
  children?: MarkdownNode[];
  continues?: boolean;
  spans?: Span[];
}

interface OpenRequest {
  id: string;
  kind: string;
  created: string;
  expires?: string;
  title: string;
  agent?: string;
  project?: string;
  channel?: string;
  chatTitle?: string;
  chatKey?: string;
  warning?: string;
  command?: Span[];
  host?: string;
  diff?: DiffLine[];
  plan?: MarkdownNode[];
  detail?: string;
  paths?: Offer[];
  questions?: Question[];
  approvals: { verdict: string; label: string }[];
}

interface Question {
  text: string;
  multi?: boolean;
  options?: Offer[];
}

interface Offer {
  value: string;
  label: string;
  description?: string;
  preview?: string;
}

// The view "Connect a chat". The Go side is in app/accounts.

interface AccountKind {
  name: string;
  label: string;
  help: string;
  fields: { Key: string; Label: string; Default: string; Secret: boolean; Optional: boolean }[];
}

interface Account {
  id: string;
  kind: string;
  label: string;
  agent: string;
  state: string;
  detail?: string;
  pairs: boolean;
  people: { id: string; name: string }[];
}

interface Pairing {
  stage: "code" | "confirm" | "paired" | "failed";
  bot: string;
  app: string;
  code: string;
  link: string;
  join?: string;
  who?: string;
  problem?: string;
}
