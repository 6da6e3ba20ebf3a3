;; definitions
(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @value) @method

;; details
(class_heritage (_) @base)

;; calls
(formal_parameters (_) @binding)
