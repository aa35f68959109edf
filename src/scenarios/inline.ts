import { type AnyNode, type CallExpression, type MemberExpression, parse } from 'acorn';
import { brief } from '../trace/print.ts';
import { isObject, jsonIn } from '../trace/values.ts';

const NAMES = ['response', 'expected', 'length', 'words', 'lines', 'json'] as const;
export type Values = Record<(typeof NAMES)[number], unknown>;
type Evaluate = (values: Values) => unknown;

const METHODS = [
  'includes',
  'startsWith',
  'endsWith',
  'indexOf',
  'match',
  'test',
  'split',
  'slice',
  'trim',
  'toLowerCase',
  'toUpperCase',
];

const isSame = (a: unknown, b: unknown): boolean => (a ?? null) === (b ?? null);
/** JavaScript would take `null` for 0, and so pass `json.price < 5` where there is no price. */
const ordered = (holds: (a: number, b: number) => unknown) => (a: unknown, b: unknown) => {
  if (typeof a === typeof b && ['number', 'string'].includes(typeof a)) return holds(a as number, b as number);
  throw new Error(`${brief(a)} and ${brief(b)} are not two numbers or two texts`);
};
const OPERATORS: Record<string, (a: unknown, b: unknown) => unknown> = {
  '==': isSame,
  '!=': (a, b) => !isSame(a, b),
  '===': (a, b) => a === b,
  '!==': (a, b) => a !== b,
  '<': ordered((a, b) => a < b),
  '<=': ordered((a, b) => a <= b),
  '>': ordered((a, b) => a > b),
  '>=': ordered((a, b) => a >= b),
  '+': ordered((a, b) => a + b),
  '-': ordered((a, b) => a - b),
  '*': ordered((a, b) => a * b),
  '/': ordered((a, b) => a / b),
  '%': ordered((a, b) => a % b),
};

/** Turns an `inline` expression into a function of the answer. It is interpreted, and can reach nothing else. */
export function compileInline(expression: string, hasExpected: boolean): Evaluate {
  const [statement, more] = parse(`(${expression}\n)`, { ecmaVersion: 2022 }).body;
  if (statement?.type !== 'ExpressionStatement' || more) throw new Error('it must be one expression');
  const used = new Set<string>();
  const evaluate = compile(statement.expression, used);
  if (![...used].some((name) => name !== 'expected')) throw new Error('it does not look at the answer');
  if (used.has('expected') && !hasExpected) throw new Error('it uses `expected`, but has no `value`');
  return evaluate;
}

function compile(node: AnyNode, used: Set<string>): Evaluate {
  const inner = (child: AnyNode): Evaluate => compile(child, used);
  switch (node.type) {
    case 'Literal':
      return () => (node.regex ? new RegExp(node.regex.pattern, node.regex.flags) : node.value);
    case 'Identifier': {
      const name = NAMES.find((known) => known === node.name);
      if (node.name === 'undefined') return () => undefined;
      if (!name) throw new Error(`${node.name} is unknown. The names are ${NAMES.join(', ')}`);
      used.add(name);
      return (values) => values[name];
    }
    case 'ChainExpression':
      return inner(node.expression);
    case 'ArrayExpression': {
      const items = node.elements.map((item) => (item ? inner(item) : () => undefined));
      return (values) => items.map((item) => item(values));
    }
    case 'MemberExpression':
      return compileMember(node, used);
    case 'CallExpression':
      return compileCall(node, used);
    case 'UnaryExpression': {
      const argument = inner(node.argument);
      if (node.operator === '!') return (values) => !argument(values);
      if (node.operator === '-') return (values) => -Number(argument(values));
      if (node.operator === 'typeof') return (values) => typeof argument(values);
      break;
    }
    case 'LogicalExpression': {
      const [left, right] = [inner(node.left), inner(node.right)];
      if (node.operator === '&&') return (values) => left(values) && right(values);
      return node.operator === '||' ? either(left, right) : (values) => left(values) ?? right(values);
    }
    case 'BinaryExpression': {
      const [left, right, operate] = [inner(node.left), inner(node.right), OPERATORS[node.operator]];
      if (!operate) break;
      return (values) => {
        const [a, b] = [left(values), right(values)];
        return operate(operand(node.left, a, b), operand(node.right, b, a));
      };
    }
  }
  throw new Error(`${'operator' in node ? `the operator ${node.operator}` : node.type} is not supported`);
}

/** `left || right`, which is true where `right` is, even if `left` throws. */
function either(left: Evaluate, right: Evaluate): Evaluate {
  return (values) => {
    try {
      const first = left(values);
      if (first) return first;
    } catch (error) {
      const second = right(values);
      if (!second) throw error;
      return second;
    }
    return right(values);
  };
}

/** `expected` is kept as text, so beside a number or a boolean it is read as one. */
function operand(node: AnyNode, value: unknown, other: unknown): unknown {
  const isRead = node.type === 'Identifier' && node.name === 'expected' && ['number', 'boolean'].includes(typeof other);
  return isRead ? (jsonIn(String(value)) ?? value) : value;
}

function compileMember({ object, property, computed, optional }: MemberExpression, used: Set<string>): Evaluate {
  const holder = compile(object, used);
  const key = !computed && property.type === 'Identifier' ? () => property.name : compile(property, used);
  const isRoot = object.type === 'Identifier' && !optional;
  return (values) => {
    const [value, name] = [holder(values), String(key(values))];
    if (value === null && isRoot) throw new Error('the answer is not JSON');
    const hasKey = (isObject(value) || typeof value === 'string') && Object.hasOwn(Object(value), name);
    return hasKey ? Object(value)[name] : undefined;
  };
}

function compileCall({ callee, arguments: given }: CallExpression, used: Set<string>): Evaluate {
  const isMethod = callee.type === 'MemberExpression' && !callee.computed && callee.property.type === 'Identifier';
  const name = isMethod && callee.property.type === 'Identifier' ? callee.property.name : '';
  const args = given.map((arg) => compile(arg, used));
  if (isMethod && name === 'parse' && callee.object.type === 'Identifier' && callee.object.name === 'JSON')
    return (values) => {
      const json = jsonIn(String(args[0]?.(values)));
      if (json === undefined) throw new Error('JSON.parse() got text that is not JSON');
      return json;
    };
  if (!isMethod || !METHODS.includes(name)) throw new Error(`only these methods can be called: ${METHODS.join(', ')}`);
  const holder = compile(callee.object, used);
  return (values) => {
    const value = holder(values);
    const method: unknown = value == null ? undefined : Object.getPrototypeOf(value)?.[name];
    if (typeof method !== 'function') throw new Error(`${JSON.stringify(value)} has no ${name}()`);
    return method.call(value, ...args.map((arg) => arg(values)));
  };
}
