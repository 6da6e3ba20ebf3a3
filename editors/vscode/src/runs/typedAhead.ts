// The shell reads on after a line that ends in \, |, || or &&.
const LINE_AFTER_A_COMMAND = /(?<![\\|]|&&)\n/;

/**
 * VS Code may read a command from the screen, even one that it is confident of. Keys typed while the command
 * starts then appear as further lines of it, which never ran.
 */
export function mayHoldTypedAhead(command: string): boolean {
  return LINE_AFTER_A_COMMAND.test(command.trim());
}
