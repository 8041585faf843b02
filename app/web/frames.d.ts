// What the server sends. The Go side is in feed.go, requests.go and nodes.go.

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
  links?: { label: string; local?: boolean; state: string; detail?: string }[];
  chats?: Chat[];
  limits: Limits;
  open?: string[];
  requests?: OpenRequest[];
  chat: string;
  chatMode?: string;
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
  project?: string;
  state?: string;
  unasked?: string;
}

interface Turn {
  id: string;
  time: string;
  prompt?: string;
  attachments?: string[];
  state: "waiting" | "working" | "completed" | "error" | "cancelled";
  parts?: Part[];
  links?: FileLink[];
}

interface FileLink {
  name: string;
  path: string;
  command: string;
}

interface Part {
  index: number;
  kind: "text" | "thinking" | "tool" | "notice" | "request" | "choices" | "file";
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
  command?: string;
  diff?: string;
  detail?: string;
  paths?: Offer[];
  questions?: Question[];
  canRemember?: boolean;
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
}
