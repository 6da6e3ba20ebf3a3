;; definitions
(function_definition) @function
(class_definition) @class
(module (expression_statement (assignment left: (identifier) @name) @variable))
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @variable)))

;; details
(import_statement name: (dotted_name) @module)
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))
(import_from_statement module_name: (_) @module [name: (dotted_name) (wildcard_import)] @imported)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @imported alias: (_) @alias))
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(decorator) @decorator
(comment) @comment

;; calls
(call function: (_) @callee)
(decorator (_) @callee) @decorator
(argument_list [(identifier) (attribute)] @passed)
(keyword_argument value: [(identifier) (attribute)] @passed)
(raise_statement . [(identifier) (attribute)] @constructed)
