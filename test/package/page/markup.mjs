/** Syntax of HTML and of Mermaid, short enough for a label. */
export const MARKUP = 'wrap: </script><img src=x> "]) --> end; %% `a` #1 &lt;';
